"""Differentiates seeded random programs in reverse and forward mode, and compares both with the scalar tape.

It prints each program that fails, as a model that adtool takes with `--function f`.
"""

import argparse
import re
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from harness import SANITIZERS, adtool, build_and_run, require
from random_kernels import Kernels
from random_statements import Statements

BATCH = 200
INCLUDES = "".join(
    f"#include <{name}>\n" for name in ("ad/annotations.h", "algorithm", "array", "cmath", "vector")
)
PRELUDE = """using std::exp, std::log, std::sin;
struct Pair { Real a, b; int n; };
struct Vec {
  Real x, y;
  void push(const Vec& along, Real by) { x += sin(by * along.x); y = sin(y * along.y); }
};
inline Vec operator-(const Vec& a, const Vec& b) { return {a.x - b.x, a.y - b.y}; }
inline Real dot(const Vec& a, const Vec& b) { return a.x * b.x + a.y * b.y; }
inline Vec position(const Real* x, int i) { return {0.3 * i + x[2 * i], x[2 * i + 1]}; }
"""


def program(seed):
    """`x` has eight elements and `out` four, and `m` is at most 4."""
    maker = (Statements if seed % 3 == 0 else Kernels)(seed)
    has_outputs = maker.chance(0.3)
    restrict = "__restrict " if has_outputs and maker.chance(0.5) else ""
    body = maker.entry_body(["out"] if has_outputs else [])
    return f"{maker.definitions}inline Real f(const Real* x, Real* {restrict}out, int m) {{\n{body}\n}}\n"


def model(programs):
    return f"#pragma once\n{INCLUDES}using Real = double;\n{PRELUDE}{programs}"


def disagreements(texts, flags):
    """What the comparison prints. Raises AssertionError if any step fails."""
    programs = "".join(
        f'#line 1 "p{seed}.h"\nnamespace p{seed} {{\n{text}}}\n' for seed, text in texts.items()
    )
    table = "".join(
        f"{{{n}, {int('__restrict' not in text)}, taped::p{n}::f, p{n}::f_grad, p{n}::f_vjp, p{n}::f_jvp}},\n"
        for n, text in texts.items()
    )
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "model.h").write_text(model(programs))
        (folder / "main.cpp").write_text(
            '#include "model.ad.cpp"\n#include "random_check.h"\n'
            f"namespace taped {{\nusing Real = random_check::Taped;\n{PRELUDE}{programs}}}\n"
            f"int main() {{ random_check::compare({{\n{table}}}); }}\n"
        )
        options = ["-o", folder, "--function", "f", "--mode", "reverse,forward"]
        require(adtool("generate", folder / "model.h", *options))
        return build_and_run(folder, folder / "main.cpp", "-w", "-ffp-contract=off", *flags)


def failures(texts, flags):
    """The reason for each program that fails. Of those that stop the whole batch, it finds the first."""
    try:
        lines = disagreements(texts, flags).splitlines()
        return {int(re.match(r"program (\d+)", line)[1]): line for line in lines}
    except AssertionError as error:
        log = str(error)
    refused = {
        int(seed): reason for seed, reason in re.findall(r"^p(\d+)\.h:\d+:\d+: error: (.*)", log, re.M)
    }
    if refused and "would not compile" not in log:
        # Not everything can be checkpointed, and such a program must be right without its marks.
        marked = {seed for seed, reason in refused.items() if reason.startswith("cannot checkpoint")}
        rest = {seed: text for seed, text in texts.items() if seed not in refused}
        rest |= {seed: texts[seed].replace("AD_CHECKPOINT ", "") for seed in marked}
        found = {seed: reason for seed, reason in refused.items() if seed not in marked}
        return found | (failures(rest, flags) if rest else {})
    items = list(texts.items())
    if len(items) == 1:
        return {items[0][0]: log}
    half = len(items) // 2
    found = failures(dict(items[:half]), flags) or failures(dict(items[half:]), flags)
    return found or {items[0][0]: f"it fails only together with those up to {items[-1][0]}: {log}"}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("first", type=int, help="the first seed")
    parser.add_argument("count", type=int, nargs="?", help="without it, print the first program")
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--sanitize", action="store_true", help="use AddressSanitizer and UBSan")
    args = parser.parse_args()
    if args.count is None:
        print(model(program(args.first)))
        return

    # Without the sanitizers, a value that is never set should at least be a wrong one.
    flags = SANITIZERS if args.sanitize else ["-ftrivial-auto-var-init=pattern", "-D_GLIBCXX_ASSERTIONS"]
    seeds = range(args.first, args.first + args.count)
    batches = [seeds[start : start + BATCH] for start in range(0, args.count, BATCH)]
    failed = []

    def check(batch):
        return failures({seed: program(seed) for seed in batch}, flags)

    with ThreadPoolExecutor(args.jobs) as pool:
        for batch, found in zip(batches, pool.map(check, batches), strict=True):
            for seed, reason in found.items():
                print(f"// program {seed}\n{model(program(seed))}\n{reason}\n")
            failed += found
            print(f"programs {batch[0]} to {batch[-1]} {'FAIL' if found else 'agree'}", flush=True)
    if failed:
        sys.exit(f"these programs fail: {' '.join(map(str, failed))}")


if __name__ == "__main__":
    main()
