"""Times `adtool generate` on long functions and large call graphs, each at two sizes.

The last column is the cost of the large input over that of the small one, without the cost of starting.
"""

import argparse
import resource
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterable
from itertools import pairwise
from pathlib import Path

STATEMENTS = 5000
FUNCTIONS = 500
GROWTH = 10


def entry(lines: Iterable[str], result: str = "r") -> str:
    body = "".join(f"  {line}\n" for line in lines)
    return f"inline double f(const double* x) {{\n  double r = x[0];\n{body}  return {result};\n}}\n"


def scalar(size: int) -> str:
    return entry(f"r = std::sin(r) * x[{i % 4}] + {i};" for i in range(size))


def variables(size: int) -> str:
    names = ["r", *(f"v{i}" for i in range(size))]
    lines = (f"double v{i} = {names[i]} * {names[i // 2]} + x[{i % 4}];" for i in range(size))
    return entry(lines, names[-1])


def elements(size: int) -> str:
    lines = (f"a[{(i + 1) % 64}] = a[{i % 64}] * a[{i * 7 % 64}] + x[{i % 4}];" for i in range(size))
    return entry(["double a[64] = {r};", *lines], "a[0] * a[1]")


def branches(size: int) -> str:
    return entry(f"if (r > x[{i % 4}]) r *= x[{i % 3}]; else r += r * {i};" for i in range(size // 3))


def loops(size: int) -> str:
    return entry(f"for (int i = 0; i < 4; ++i) r = r * x[i] + {i};" for i in range(size // 2))


def returns(size: int) -> str:
    return entry(f"r = r * x[{i % 4}] + 1; if (r > {i + 9}) return r * r;" for i in range(size // 3))


def guards(size: int) -> str:
    names = ["r", *(f"v{i}" for i in range(size // 3))]
    lines = (f"const double {b} = {a} * x[1]; if ({b} > 9) return {b} * {a};" for a, b in pairwise(names))
    return entry(lines, names[-1])


def cases(size: int) -> str:
    lines = (f"case {i}: r *= x[{i % 4}] + {i}; break;" for i in range(size // 2))
    return entry(["switch (static_cast<int>(x[1])) {", *lines, "}"])


def calls(size: int) -> str:
    step = "inline void step(double& r, double v) { r = std::sin(r * v); r *= r; }\n"
    return step + entry(f"step(r, x[{i % 4}]);" for i in range(size))


def graph(size: int, callees: Callable[[int], list[int]], head: str = "") -> str:
    text = ""
    for i in range(size):
        steps = "".join(f"  {head}a = g{j}(a * x[{j % 4}], x);\n" for j in callees(i))
        text += f"inline double g{i}(double a, const double* x) {{\n{steps}  return std::sin(a) * a;\n}}\n"
    return text + entry([], f"g{size - 1}(r, x)")


def chain(size: int) -> str:
    return graph(size, lambda i: [i - 1] if i else [])


def repeats(size: int) -> str:
    return graph(size, lambda i: [i - 1] if i else [], "for (int i = 0; i < 1; ++i) ")


def tree(size: int) -> str:
    return graph(size, lambda i: [j for j in (2 * i - size, 2 * i - size - 1) if j >= 0])


def diamonds(size: int) -> str:
    return graph(size, lambda i: [i - 1, i - 1] if i else [])


def fan(size: int) -> str:
    return graph(size, lambda i: list(range(i)) if i == size - 1 else [])


def buffers(size: int) -> str:
    text = "inline void g0(double* v) { v[0] *= v[1]; }\n"
    for i in range(1, size):
        text += f"inline void g{i}(double* v) {{ v[{i % 4}] *= v[{(i + 1) % 4}]; g{i - 1}(v); }}\n"
    return text + entry(["double v[4] = {r, x[1], x[2], x[3]};", f"g{size - 1}(v);"], "v[0]")


SHAPES = {
    **{
        make.__name__: (make, STATEMENTS)
        for make in (scalar, variables, elements, branches, loops, returns, guards, cases, calls)
    },
    **{make.__name__: (make, FUNCTIONS) for make in (chain, repeats, tree, diamonds, fan, buffers)},
}


def model(shape: str, size: int) -> str:
    return "#pragma once\n#include <cmath>\n" + SHAPES[shape][0](size)


def seconds(binary: Path, shape: str, size: int, mode: str) -> float:
    """Processor time, which other work on the machine disturbs less than it does the clock."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "model.h"
        path.write_text(model(shape, size))
        command = [str(binary), "generate", str(path), "-o", folder, "--function", "f", "--mode", mode]
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        try:
            process = subprocess.run(command, capture_output=True, text=True)
        except OSError as error:
            sys.exit(f"error: cannot run {binary}: {error.strerror}")
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
    if process.returncode != 0:
        sys.exit(f"{process.stderr}error: {shape} of {size} ({mode}) ended with status {process.returncode}")
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--binary", type=Path, default=Path(__file__).parents[2] / "build/bin/adtool")
    parser.add_argument("--shapes", nargs="+", choices=SHAPES, default=list(SHAPES))
    parser.add_argument("--modes", nargs="+", default=["reverse", "forward", "hvp"])
    parser.add_argument("--factor", type=float, default=1, help="multiplies the sizes")
    parser.add_argument("--print", action="store_true", help="print the large models, and time nothing")
    args = parser.parse_args()
    sizes = {shape: max(GROWTH, round(SHAPES[shape][1] * args.factor)) for shape in args.shapes}
    if args.print:
        print(*(model(shape, size) for shape, size in sizes.items()))
        return

    start = min(seconds(args.binary, "scalar", 1, "reverse") for _ in range(3))
    print(f"starting takes {start:.2f} s")
    print(f"{'shape':10} {'mode':8} {'size':>6} {'a tenth':>9} {'whole':>9}  growth")
    for shape, size in sizes.items():
        for mode in args.modes:
            small, large = (seconds(args.binary, shape, n, mode) for n in (size // GROWTH, size))
            # A small input's own cost can drown in the noise of starting.
            growth = f"{(large - start) / (small - start):.0f}x" if small > 1.1 * start else "-"
            print(f"{shape:10} {mode:8} {size:6} {small:7.2f} s {large:7.2f} s  {growth}", flush=True)


if __name__ == "__main__":
    main()
