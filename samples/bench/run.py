"""Times forward plus backward of the workloads: generated, optimised, on adtool's tape, and in PyTorch.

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
WORKLOADS = ["gpt2", "llama", "lstm", "mlp", "moe", "ssm"]
# The program of each of our modes, and its first argument.
OURS = {
    "tuned": ("bench_tuned", "graph"),
    "optimized": ("bench_optimized", "graph"),
    "optimized-no-graph": ("bench_optimized", "generated"),
    "generated": ("bench_step", "generated"),
    "tape": ("bench_step", "tape"),
}
PYTORCH = {
    "pytorch": "eager",
    "pytorch-graph": "eager-graph",
    "compiled": "default",
    "compiled-graph": "reduce-overhead",
}
MODES = [*OURS, *PYTORCH]


@dataclass(frozen=True)
class Result:
    work: str
    seconds: float
    first_seconds: float
    products: float  # their share of the time, or 0 if unknown
    peak_bytes: int
    version: str


def applies(mode: str, workload: str, device: str) -> bool:
    if mode == "tuned":
        return workload == "gpt2" and device == "cuda"
    return not mode.endswith("-graph") or (device == "cuda" and workload != "moe")


def measure(workload: str, mode: str, args: argparse.Namespace) -> Result:
    if mode in PYTORCH:
        program = [args.python, "-m", "bench.pytorch_step", PYTORCH[mode]]
    else:
        program = [str(args.binary.with_name(OURS[mode][0])), OURS[mode][1]]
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
    times = line["seconds"], line["first_seconds"], line.get("products", 0)
    return Result(work, *times, line["peak_bytes"], line.get("version", ""))


def report(workload: str, args: argparse.Namespace) -> None:
    results: dict[str, list[Result]] = {
        mode: [] for mode in args.modes if applies(mode, workload, args.device)
    }
    if not results:
        return
    # The modes take turns, so that a slow spell of the machine does not fall on one of them.
    for _ in range(args.rounds):
        for mode, rounds in results.items():
            rounds.append(measure(workload, mode, args))

    work = {mode: rounds[0].work for mode, rounds in results.items()}
    if len(set(work.values())) != 1:
        sys.exit(f"error: the modes of {workload} do different work: {work}")
    seconds = {mode: statistics.median(r.seconds for r in rounds) for mode, rounds in results.items()}
    peak = {mode: max(r.peak_bytes for r in rounds) for mode, rounds in results.items()}

    best = min((mode for mode in results if mode in PYTORCH), key=seconds.__getitem__, default=None)
    print(f"\n{workload} on {args.device}: {next(iter(work.values()))}")
    ratios = f"{'time ratio':>12}{'memory ratio':>14}" if best else ""
    products = f"{'over products':>15}" if args.device == "cpu" else ""
    print(f"  {'':28}{'ms':>10}{'spread':>8}{'first s':>9}{'peak MiB':>11}{ratios}{products}")
    for mode, rounds in results.items():
        spread = (max(r.seconds for r in rounds) - min(r.seconds for r in rounds)) / seconds[mode]
        row = f"  {f'{mode} {rounds[0].version}'[:28]:28}{1e3 * seconds[mode]:10.4g}{spread:8.0%}"
        row += f"{rounds[0].first_seconds:9.1f}{peak[mode] / 2**20:11.2f}"
        if best:
            row += f"{seconds[mode] / seconds[best]:11.2f}x{peak[mode] / peak[best]:13.2f}x"
        if share := statistics.median(r.products for r in rounds):
            row += f"{1 / share:14.2f}x"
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
    parser.add_argument(
        "--binary", type=Path, default=binary, help="bench_step, with the other programs beside it"
    )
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
    for mode in args.modes:
        if mode in OURS and any(applies(mode, workload, args.device) for workload in models):
            program = args.binary.with_name(OURS[mode][0])
            if not program.is_file():
                parser.error(f"there is no {program}: run tools/test.sh --long, or give --binary or --modes")
    for workload in models:
        report(workload, args)
    if kernels:
        plain_kernels.report(kernels, args.adtool.absolute(), args.cxx, args.seconds)


if __name__ == "__main__":
    main()
