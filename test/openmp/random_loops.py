"""Writes parallel loops that read their inputs in random patterns, so that adjoints meet in many ways."""

import random

# Each stays inside an array of n * n + 8 elements, for i and j in [1, n - 1).
ROW_INDICES = [
    "i",
    "i - 1",
    "i + 1",
    "i + 5",
    "2 * i",
    "2 * i + 1",
    "n - i",
    "i / 2",
    "i % 3",
    "0",
    "n",
    "i * n",
]
ROW_INDICES += ["ids[i]", "i * i", "std::min(i, 4)", "(i + 2) % n", "i < 3 ? 0 : i"]
CELL_INDICES = [
    "i * n + j",
    "j * n + i",
    "(i - 1) * n + j",
    "(i + 1) * n + j + 1",
    "i * n + j - 1",
    "j",
    "i + j",
]
CELL_INDICES += ["i * 2 + j", "i * (n - 3) + j", "i * n + j + 3", "i * n + ids[j]", "(n - 1 - i) * n + j"]
SCHEDULES = ["", "", " schedule(static, 1)", " schedule(dynamic)"]
PRELUDE = """#pragma once
#include <ad/annotations.h>
#include <algorithm>
#include <cmath>
#include <vector>
inline double pair_at(const double* from, int at) { return from[at] * std::cos(from[at + 1]); }
inline double squared(const double& value) { return value * value; }
"""
LOOP = """
AD_DIFFERENTIABLE inline void {name}(const double* x, const double* w, double* y, int n) {{
  std::vector<int> ids(n);
  for (int i = 0; i < n; ++i) ids[i] = i * 7 % 3;
  std::vector<double> v(w, w + n * n + 8);
  double scale = x[0] + w[1], total = 0;
#pragma omp parallel for reduction(+ : total){schedule}
  for (int i = 1; i < n - 1; ++i) {{
    double sum = {row};
    for (int j = 1; j < {bound}; ++j) sum {step} {cell};
    {store}
  }}
  y[0] = total + scale + v[0];
}}
"""


def loop(name, draw):
    pools = {array: (draw.sample(ROW_INDICES, 2), draw.sample(CELL_INDICES, 2)) for array in "xwv"}
    in_cells = {array: draw.random() < 0.5 for array in pools}

    def read(in_cell):
        arrays = [array for array in pools if in_cells[array] <= in_cell]
        if not arrays or draw.random() < 0.1:
            return "scale"
        array = draw.choice(arrays)
        index = draw.choice(pools[array][in_cells[array]])
        pointer = "v.data()" if array == "v" else array
        return draw.choice(
            [f"{array}[{index}]"] * 6 + [f"squared({array}[{index}])", f"pair_at({pointer}, {index})"]
        )

    return LOOP.format(
        name=name,
        schedule=draw.choice(SCHEDULES),
        row=f"{read(False)} * {read(False)}",
        bound=draw.choice(["n - 1", "n - 1", "i", "std::min(3, n - 1)"]),
        step=draw.choice(["+=", "= std::sin(sum) +"]),
        cell=f"{read(True)} * std::sin({read(True)})",
        store=draw.choice(
            ["y[i] = sum * sum;", "y[n - i] += sum;", "total += sum;", "if (sum > 0) y[2 * i] *= sum;"]
        ),
    )


def model_and_test(seeds):
    """The text of random.h, and of a test program for it."""
    model = PRELUDE + "".join(loop(f"loop_{seed}", random.Random(seed)) for seed in seeds)
    checks = "".join(f"CHECK_LOOP(loop_{seed})\n" for seed in seeds)
    return model, f'#include "loop_check.h"\n#include "random.ad.h"\n{checks}'
