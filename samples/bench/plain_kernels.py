"""Times the generated gradient of each workload in kernels/ beside a hand-written one."""

import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

FOLDER = Path(__file__).resolve().parent / "kernels"
RUNTIME = FOLDER.parents[2] / "runtime/include"
KERNELS = sorted(model.parent.name for model in FOLDER.glob("*/model.h"))
FLAGS = ["-std=c++20", "-O3", "-march=native", "-DNDEBUG"]


def call(*command: object) -> str:
    words = [str(word) for word in command]
    try:
        process = subprocess.run(words, capture_output=True, text=True, errors="replace")
    except OSError as error:
        sys.exit(f"error: cannot run {words[0]}: {error.strerror}")
    if process.returncode != 0:
        sys.exit(f"{process.stderr}error: {' '.join(words)} ended with status {process.returncode}")
    return process.stdout


def build(kernel: Path, folder: Path, adtool: Path, cxx: str) -> Path:
    call(adtool, "generate", kernel / "model.h", "-o", folder, "--function", "f", "--const", "p")
    includes = [f"-I{each}" for each in (kernel, folder, RUNTIME)]
    call(cxx, *FLAGS, *includes, FOLDER / "compare.cpp", folder / "model.ad.cpp", "-o", folder / "compare")
    return folder / "compare"


def report(names: list[str], adtool: Path, cxx: str, seconds: float) -> None:
    print("\nplain C++: generated over hand-written")
    print(f"  {'':12}{'f ms':>9}{'hand ms':>9}{'ours ms':>9}{'time':>8}{'memory':>8}{'at 10x':>8}")
    ratios = []
    for name in names:
        with tempfile.TemporaryDirectory() as folder:
            program = build(FOLDER / name, Path(folder), adtool, cxx)
            value, hand, ours = (1e3 * float(word) for word in call(program, 1, seconds, "time").split())
            small, large = (
                int(call(program, scale, 0, "generated-memory")) / int(call(program, scale, 0, "hand-memory"))
                for scale in (1, 10)
            )
        ratios.append(ours / hand)
        row = f"  {name:12}{value:9.2f}{hand:9.2f}{ours:9.2f}{ours / hand:7.2f}x{small:7.2f}x{large:7.2f}x"
        print(row, flush=True)
    print(f"  time: geometric mean {statistics.geometric_mean(ratios):.2f}x, worst {max(ratios):.2f}x")
