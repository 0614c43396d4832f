"""Times forward plus backward of the workloads: generated, on adtool's tape, and in PyTorch eager.

Each measurement has a process of its own. On the CPU, the plain C++ kernels follow, beside hand-written
gradients. Only they are built here, and nothing is downloaded.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import plain_kernels

SAMPLES = Path(__file__).resolve().parents[1]
WORKLOADS = ["gpt2", "llama", "lstm", "mlp"]
MODES = ["generated", "tape", "pytorch"]


@dataclass(frozen=True)
class Result:
    work: str
    seconds: float
    peak_bytes: int
    version: str


def measure(workload: str, mode: str, args: argparse.Namespace) -> Result:
    program = [args.python, "-m", "bench.pytorch_step"] if mode == "pytorch" else [str(args.binary), mode]
    path = os.pathsep.join(filter(None, [str(SAMPLES), os.environ.get("PYTHONPATH")]))
    command = [*program, workload, args.device, str(args.seconds)]
    try:
        process = subprocess.run(
            command, env={**os.environ, "PYTHONPATH": path}, capture_output=True, text=True
        )
    except OSError as error:
        sys.exit(f"error: cannot run {program[0]}: {error.strerror}")
    if process.returncode != 0:
        sys.exit(f"{process.stderr}error: {workload} ({mode}) ended with status {process.returncode}")
    line = json.loads(process.stdout.splitlines()[-1])
    shape = " x ".join(map(str, line["input"]))
    work = f"{line['parameters']:,} parameters, {line['dtype']}, input {shape}"
    return Result(work, line["seconds"], line["peak_bytes"], line.get("version", ""))


def report(workload: str, args: argparse.Namespace) -> None:
    results: dict[str, list[Result]] = {mode: [] for mode in args.modes}
    # The modes take turns, so that a slow spell of the machine does not fall on one of them.
    for _ in range(args.rounds):
        for mode, rounds in results.items():
            rounds.append(measure(workload, mode, args))

    work = {mode: rounds[0].work for mode, rounds in results.items()}
    if len(set(work.values())) != 1:
        sys.exit(f"error: the modes of {workload} do different work: {work}")
    seconds = {mode: statistics.median(r.seconds for r in rounds) for mode, rounds in results.items()}
    peak = {mode: max(r.peak_bytes for r in rounds) for mode, rounds in results.items()}

    print(f"\n{workload} on {args.device}: {work[args.modes[0]]}")
    ratios = f"{'time ratio':>12}{'memory ratio':>14}" if "pytorch" in results else ""
    print(f"  {'':24}{'ms':>10}{'spread':>8}{'peak MiB':>11}{ratios}")
    for mode, rounds in results.items():
        spread = (max(r.seconds for r in rounds) - min(r.seconds for r in rounds)) / seconds[mode]
        row = f"  {f'{mode} {rounds[0].version}'[:24]:24}{1e3 * seconds[mode]:10.4g}{spread:8.0%}"
        row += f"{peak[mode] / 2**20:11.2f}"
        if ratios:
            row += f"{seconds[mode] / seconds['pytorch']:11.2f}x{peak[mode] / peak['pytorch']:13.2f}x"
        print(row, flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter
    )
    parser.add_argument("device", choices=["cpu", "cuda"])
    known = [*WORKLOADS, "kernels", *plain_kernels.KERNELS]
    parser.add_argument("--workloads", nargs="+", choices=known, help="what to run; None is all")
    parser.add_argument("--modes", nargs="+", choices=MODES, default=MODES, help="how to run it")
    parser.add_argument(
        "--seconds", type=float, default=2.0, help="length of a measurement, at least 9 steps"
    )
    parser.add_argument("--rounds", type=int, default=3, help="measurements of each mode")
    binary = SAMPLES.parent / "build/bin/bench_step"
    parser.add_argument("--binary", type=Path, default=binary, help="the program that runs our modes")
    installed = SAMPLES.parent / "build/deps/python/bin/python"
    python = os.environ.get("ADTOOL_PYTHON") or (str(installed) if installed.exists() else sys.executable)
    parser.add_argument("--python", default=python, help="a Python that has PyTorch")
    parser.add_argument("--adtool", type=Path, default=binary.with_name("adtool"), help="for the kernels")
    parser.add_argument("--cxx", default=os.environ.get("CXX", "g++"), help="the compiler of the kernels")
    args = parser.parse_args()
    wanted = args.workloads or [*WORKLOADS, *(["kernels"] if args.device == "cpu" else [])]
    models = [name for name in wanted if name in WORKLOADS]
    kernels = [name for name in plain_kernels.KERNELS if name in wanted or "kernels" in wanted]
    if kernels and args.device != "cpu":
        parser.error("the plain C++ kernels run on the cpu")
    if args.rounds < 1 or not 0 < args.seconds <= 3600:
        parser.error("--rounds must be at least 1, and --seconds above 0 and at most 3600")
    args.binary = args.binary.absolute()
    if models and set(args.modes) != {"pytorch"} and not args.binary.is_file():
        parser.error(
            f"there is no {args.binary}: build the target bench_step, or give its path with --binary"
        )
    for workload in models:
        report(workload, args)
    if kernels:
        plain_kernels.report(kernels, args.adtool.absolute(), args.cxx, args.seconds)


if __name__ == "__main__":
    main()
