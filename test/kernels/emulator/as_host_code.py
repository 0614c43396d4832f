"""Rewrites what no macro can hide of CUDA's syntax, for cuda_on_host.h: as_host_code.py FROM TO"""

import re
import sys
from pathlib import Path


def as_host_code(text):
    text = re.sub(
        r"(\w+(?:<[^<>;]*>)?)\s*<<<(.*?)>>>",
        r"emulator::launch([](auto... all) { \1(all...); }, \2)",
        text,
        flags=re.S,
    )
    dynamic = r"extern __shared__ (?:__align__\(\d+\) )?([\w ]+) (\w+)\[\];"
    return re.sub(dynamic, r"auto* \2 = static_cast<\1*>(emulator::dynamic_shared());", text)


if __name__ == "__main__":
    target = Path(sys.argv[2])
    target.parent.mkdir(parents=True, exist_ok=True)
    target.write_text(as_host_code(Path(sys.argv[1]).read_text()))
