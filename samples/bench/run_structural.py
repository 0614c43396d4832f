"""Times `adtool verify --structural` on GPT-2 124M at 16 x 1024, after compilation, for several depths."""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

HERE = Path(__file__).resolve().parent
RUNS = 3


def build(adtool: Path, implementation: list[str], program: Path) -> None:
    """Leaves the check at `program`."""
    command = [str(adtool), "verify", str(HERE / "structural/full_size.h"), "--structural", *implementation]
    environment = os.environ | {"KEEP_CHECK_AS": str(program), "LAYERS": "1"}
    process = subprocess.run(command, capture_output=True, text=True, env=environment)
    if process.returncode != 0:
        sys.exit(f"{process.stdout}{process.stderr}error: the check does not pass")


def measure(program: Path, layers: int) -> tuple[float, str]:
    """The median time, and the method of the proof."""
    command = [str(program), "--structural", "--device", "cuda", "--dtype", "bfloat16", "--json"]
    times = []
    for _ in range(RUNS):
        start = time.perf_counter()
        process = subprocess.run(command, capture_output=True, env=os.environ | {"LAYERS": str(layers)})
        times.append(time.perf_counter() - start)
        if process.returncode != 0:
            sys.exit(f"{process.stdout.decode()}error: {layers} layers do not pass")
    return statistics.median(times), json.loads(process.stdout)["checks"][-1]["proof"]["method"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--adtool", type=Path, default=HERE.parents[1] / "build/bin/adtool")
    parser.add_argument("--layers", type=int, nargs="+", default=[12, 24, 48, 96])
    options = parser.parse_args()
    implementations = {"generated": [], "edited": ["--impl", str(HERE / "structural/edited.cpp")]}
    print(f"{'code':12}{'layers':>7}{'seconds':>10}  proved by")
    with tempfile.TemporaryDirectory() as folder:
        for name, implementation in implementations.items():
            program = Path(folder, name)
            build(options.adtool, implementation, program)
            for layers in options.layers:
                seconds, method = measure(program, layers)
                print(f"{name:12}{layers:7}{seconds:10.2f}  {method}", flush=True)


if __name__ == "__main__":
    main()
