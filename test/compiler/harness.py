"""Runs adtool and the C++ compiler for the compiler's tests."""

import os
import subprocess
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent.parent
ADTOOL = os.environ.get("ADTOOL", str(ROOT / "build/bin/adtool"))
CXX = os.environ.get("CXX", "c++")
WARNINGS = ["-Wall", "-Wextra", "-Werror"]
SANITIZERS = ["-fsanitize=address,undefined", "-fno-sanitize-recover=all"]


def run(*command, **options):
    words = [str(word) for word in command]
    return subprocess.run(words, capture_output=True, text=True, errors="replace", check=False, **options)


def adtool(*arguments, **options):
    return run(ADTOOL, *arguments, **options)


def require(done):
    assert done.returncode == 0, f"{done.args} exited with {done.returncode}\n{done.stdout}{done.stderr}"
    return done.stdout


def build_and_run(folder, *arguments):
    """Compiles plain C++ with nothing to link, and returns what the program prints."""
    program = Path(folder) / "program"
    require(run(CXX, "-std=c++20", "-I", ROOT / "runtime/include", "-I", HERE, *arguments, "-o", program))
    return require(run(program))
