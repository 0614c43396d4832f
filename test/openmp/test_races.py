"""Runs the gradients of loops.h and of random loops under ThreadSanitizer: test_races.py [FIRST_SEED COUNT]

That takes Clang's OpenMP library, whose Archer tool tells the sanitizer how threads wait for each other.
"""

import os
import shutil
import sys
import tempfile
from pathlib import Path

from harness import ROOT, adtool, require, run
from random_loops import model_and_test

HERE = Path(__file__).resolve().parent
CLANG = shutil.which(os.environ.get("CLANG", "clang++-19"))
RACY = """#include "loop_check.h"
TEST_CASE("racy") {
  volatile double sum = 0;
#pragma omp parallel for num_threads(2)
  for (int i = 0; i < 1000; ++i) sum = sum + i;
}
"""


def main(first=0, count=30):
    if CLANG is None:
        sys.exit(77)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        model, test = model_and_test(range(first, first + count))
        (folder / "random.h").write_text(model)
        (folder / "random_test.cpp").write_text(f'#include "loops_test.cpp"\n{test}{RACY}')
        for source in (HERE / "loops.h", folder / "random.h"):
            require(adtool("generate", source, "-o", folder))
        sources = [HERE.parent / "main.cpp", *folder.glob("*.cpp")]
        flags = [
            "-std=c++20",
            "-fopenmp",
            "-fsanitize=thread",
            "-g1",
            "-I",
            ROOT / "runtime/include",
            "-I",
            HERE,
            "-I",
            folder,
        ]
        require(run(CLANG, *flags, *sources, "-o", folder / "program"))
        archer = Path(require(run(CLANG, "-print-resource-dir")).strip()).parent.parent / "libarcher.so"
        sanitizer = "ignore_noninstrumented_modules=1 halt_on_error=1"
        options = {"env": os.environ | {"OMP_TOOL_LIBRARIES": str(archer), "TSAN_OPTIONS": sanitizer}}
        # The sanitizer cannot map its shadow where addresses are widely randomised.
        fixed = ["setarch", "-R"] if run("setarch", "-R", "true").returncode == 0 else []
        print(require(run(*fixed, folder / "program", "--test-case-exclude=racy", **options)))
        assert "data race" in run(*fixed, folder / "program", "--test-case=racy", **options).stderr


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
