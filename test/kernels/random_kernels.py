"""Checks random kernels' gradients on the emulator: random_kernels.py EMULATOR FIRST_SEED COUNT [FOLDER]

The reference is differences of the kernel itself. FOLDER keeps the sources, which nvcc compiles too.
"""

import os
import random
import sys
import tempfile
from pathlib import Path

from emulator.as_host_code import as_host_code
from harness import CXX, ROOT, adtool, require, run

HERE = Path(__file__).resolve().parent
KERNEL = """
__global__ void kernel_{seed}(const double* x, const double* w, const int* ids, double* y, double* z,
                              int n) {{
  __shared__ double s[64];
  const int t = threadIdx.x;
  const int i = blockIdx.x * blockDim.x + t;
  const int own = i < n ? i : n - 1;
  double a = x[own], b = w[1], c = 0.5;
  double r[3] = {{a, 0.25, b}};
{body}
  if (i < n) y[i] = 0.5 * y[i] + a * b + c + r[t % 3];
}}

AD_DIFFERENTIABLE
void case_{seed}(const double* x, const double* w, const int* ids, double* y, double* z, int n) {{
  kernel_{seed}<<<(n + 63) / 64, 64>>>(x, w, ids, y, z, n);
}}
"""
LOADS = [
    "x[own]",
    "x[(i + 1) % n]",
    "(i > 0 && i < n ? x[i - 1] : 0.0)",
    "(i + 2 < n ? x[i + 2] : 0.0)",
    "w[0]",
]
LOADS += [
    "w[t % 5]",
    "w[t]",
    "w[t / 32]",
    "w[blockIdx.x]",
    "w[ids[own]]",
    "(i < n ? y[i] : 0.0)",
    "r[t % 3]",
    "r[1]",
]
NEIGHBOURS = ["t", "63 - t", "(t + 1) % 64", "t / 2", "0", "t ^ 5", "ids[own]"]
SHUFFLES = ["__shfl_down_sync(~0U, {}, 3)", "__shfl_up_sync(~0U, {}, 1, 8)", "__shfl_xor_sync(~0U, {}, 4)"]
SHUFFLES += ["__shfl_sync(~0U, {}, 2)", "__shfl_sync(~0U, {}, t / 3)"]


class Writer:
    """The kernels have no race, and only what all threads run holds a barrier or a shuffle."""

    def __init__(self, seed):
        self.draw = random.Random(seed)
        self.counters = []

    def pick(self, *choices):
        return self.draw.choice(choices)

    def leaf(self):
        in_loop = [load for k in self.counters for load in (f"w[{k}]", f"x[(own + {k}) % n]", f"r[{k} % 3]")]
        return self.pick(self.pick("a", "b", "c"), self.pick(*LOADS, *in_loop, *in_loop))

    def value(self):
        a, b, c = self.leaf(), self.leaf(), self.leaf()
        return self.pick(
            a, f"sin({a} * {b} + {c})", f"0.5 * ({a} - {b})", f"fmax({a}, 0.5 * {b} - 0.1)", f"cos({a}) * {b}"
        )

    def condition(self):
        return self.pick(f"{self.leaf()} > 0.123", "t % 3 == 0", "t < 32", "i < n", "ids[own] > 2")

    def block(self, depth, together):
        return "\n".join(self.statement(depth, together) for _ in range(self.draw.randint(1, 3)))

    def loop(self, depth, together):
        k = f"k{len(self.counters)}"
        steady = [f"{k} = 0; {k} < 3; ++{k}", f"{k} = 4; {k} > 0; {k} /= 2", f"{k} = n % 5; {k} >= 0; --{k}"]
        uneven = [
            f"{k} = t; {k} < n; {k} += 64",
            f"{k} = 0; {k} < ids[own]; ++{k}",
            f"{k} = 0; {k} < 4 && a < 0.321; ++{k}",
        ]
        head = self.pick(*steady, *steady, *uneven)
        self.counters.append(k)
        leave = self.pick("", "", "", f"if ({self.condition()}) {self.pick('break', 'continue')};\n")
        body = leave + self.block(depth + 1, together and head in steady and not leave)
        self.counters.pop()
        return f"for (int {head}) {{\n{body}\n}}"

    def exchange(self, to):
        middle = self.pick(
            "",
            f"if (t < 32) s[t] *= s[t + 32] + {self.leaf()};\n__syncthreads();\n",
            "for (int h = 32; h > 0; h /= 2) {\nif (t < h) s[t] = 0.5 * (s[t] + s[t + h]);\n"
            "__syncthreads();\n}\n",
            f"atomicAdd(&s[t / 4], 0.25 * {self.leaf()});\n__syncthreads();\n",
        )
        read = f"{to} = sin(s[{self.pick(*NEIGHBOURS)}] * {self.leaf()});"
        return f"s[t] = {self.value()};\n__syncthreads();\n{middle}{read}\n__syncthreads();"

    def statement(self, depth, together):
        to = self.pick("a", "b", "c", "r[0]", "r[t % 3]")
        kinds = ["assign"] * 3 + ["store", "atomic"] + ["if", "loop", "loop"] * (depth < 3)
        match self.pick(*kinds, *["exchange", "exchange", "shuffle"] * together):
            case "assign":
                return self.pick(
                    f"{to} = {self.value()};",
                    f"{to} += 0.3 * sin({self.value()});",
                    f"{to} *= cos({self.leaf()});",
                )
            case "store":
                return f"if (i < n) y[i] {self.pick('=', '+=', '*=')} sin({self.value()});"
            case "atomic":
                return f"atomicAdd(&z[{self.pick('0', 'ids[own]', 't')}], 0.1 * {self.value()});"
            case "if":
                condition = self.pick(self.condition(), self.condition(), "blockIdx.x != 1")
                arms = [self.block(depth + 1, together and condition == "blockIdx.x != 1") for _ in range(2)]
                return f"if ({condition}) {{\n{arms[0]}\n}}" + self.pick("", f" else {{\n{arms[1]}\n}}")
            case "loop":
                return self.loop(depth, together)
            case "exchange":
                return self.exchange(to)
            case _:
                return f"{to} = 0.5 * ({to} + {self.pick(*SHUFFLES).format(self.value())});"


def check(emulator, seeds, folder):
    kernels = [
        KERNEL.format(seed=seed, body=Writer(seed).block(0, True) + Writer(-1 - seed).block(0, True))
        for seed in seeds
    ]
    (folder / "random.cu").write_text("#include <ad/annotations.h>\n" + "".join(kernels))
    (folder / "cases.inc").write_text("".join(f"CHECK_KERNEL(case_{seed})\n" for seed in seeds))
    require(adtool("generate", folder / "random.cu", "-o", folder))
    (folder / "emulated.cpp").write_text(as_host_code((folder / "random.ad.cu").read_text()))
    (folder / "model.cpp").write_text(as_host_code((folder / "random.cu").read_text()))
    (folder / "main.cpp").write_text(f'#include "model.cpp"\n#include "{HERE / "random_check.inc"}"\n')
    includes = [
        f"-I{each}"
        for each in (*os.environ["EMULATOR_INCLUDES"].split(":"), ROOT / "runtime/include", folder)
    ]
    flags = [
        "-std=c++20",
        "-w",
        "-ftrivial-auto-var-init=pattern",
        "-include",
        HERE / "emulator/cuda_on_host.h",
        *includes,
    ]
    require(
        run(CXX, *flags, folder / "emulated.cpp", folder / "main.cpp", emulator, "-o", folder / "program")
    )
    print(require(run(folder / "program")))


if __name__ == "__main__":
    first, count = int(sys.argv[2]), int(sys.argv[3])
    with tempfile.TemporaryDirectory() as temporary:
        check(sys.argv[1], range(first, first + count), Path(sys.argv[4] if len(sys.argv) > 4 else temporary))
