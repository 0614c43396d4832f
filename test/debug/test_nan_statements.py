"""The report of a NaN names the statement, for tensors and for plain C++, and gdb stops there."""

import os
import signal
import sys
import tempfile
import unittest
from pathlib import Path

from debugging import HERE, gdb, line_of, needs_gdb
from harness import CXX, ROOT, WARNINGS, adtool, require, run

DEFAULT, MAPPED = sys.argv.pop(1), sys.argv.pop(1)
MODEL = HERE / "distance.h"


class Tensors(unittest.TestCase):
    def report(self, program, scale):
        done = run(program, scale, env=os.environ | {"AD_STOP_AT_NAN": "1"})
        self.assertEqual(done.returncode, -signal.SIGABRT, done.stderr)
        return done.stderr

    def test_forward(self):
        self.assertRegex(
            self.report(DEFAULT, -1),
            r"^ad: NaN from log, .*\n  in distance_forward at .*distance.ad.cpp:\d+\n"
            r".* weight = log\(scale\);\n",
        )

    def test_backward(self):
        self.assertRegex(
            self.report(DEFAULT, 1),
            r"^ad: NaN from sqrt_backward, .*\n  in length_backward at .*distance.ad.cpp:\d+\n"
            r"    // ad::Tensor root = sqrt\(squares\);\n    sqrt_backward\(.*d_squares\);\n"
            r"  in distance_backward at .*\n    // ad::Tensor apart = length\(a - b\);\n",
        )

    def test_the_models_lines(self):
        self.assertIn(
            f"  in distance_forward at {MODEL}:{line_of('log(scale)', MODEL)}\n", self.report(MAPPED, -1)
        )
        self.assertIn(
            f"  in length_backward at {MODEL}:{line_of('sqrt(', MODEL)}\n"
            "    ad::Tensor root = sqrt(squares);\n"
            f"  in distance_backward at {MODEL}:{line_of('length(a - b)', MODEL)}\n",
            self.report(MAPPED, 1),
        )

    @needs_gdb
    def test_gdb_can_show_the_values(self):
        commands = [f"source {ROOT}/tools/gdb/ad_printers.py", "set environment AD_STOP_AT_NAN=1", "run"]
        output = gdb([*commands, "frame function distance_backward", "print d_result"], DEFAULT, 1)
        self.assertIn("$1 = float32[] on cpu = {1}", output)


PLAIN_MODEL = """#include <cmath>
inline double f(const double* x, int n) {
  double total = 0;
  for (int i = 0; i < n; ++i) {
    const double root = std::sqrt(x[i]);
    total += root * x[i];
  }
  return total;
}
"""
PLAIN_MAIN = """#include <ad/debug.h>
#include "model.ad.h"
int main(int count, char** arguments) {
  const double x[] = {1, std::atof(arguments[1])};
  double d_x[2] = {};
  const ad::StopAtNan stop;
  f_grad(x, 2, d_x);
  return count == 2 ? 0 : x[0] > 0 ? count / std::atoi(arguments[2]) : 1;
}
"""


class PlainCpp(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        temporary = tempfile.TemporaryDirectory(suffix=" é")
        cls.addClassCleanup(temporary.cleanup)
        cls.folder = folder = Path(temporary.name).resolve()
        (folder / "model.h").write_text(PLAIN_MODEL)
        (folder / "main.cpp").write_text(PLAIN_MAIN)
        compiler = [CXX, "-std=c++20", *WARNINGS, "-I", ROOT / "runtime/include"]
        for name, options in {"default": [], "mapped": ["--line-directives"]}.items():
            require(adtool("generate", folder / "model.h", "-o", folder / name, "--function", "f", *options))
        require(run(*compiler, "-c", "main.cpp", "-I", "default", cwd=folder))
        require(run(*compiler, "-g", "main.o", "default/model.ad.cpp", "-o", "default/run", cwd=folder))
        # This one is also optimised, and in a shared library.
        library = folder / "mapped/libmodel.so"
        require(
            run(*compiler, "-g", "-O2", "-shared", "-fPIC", "mapped/model.ad.cpp", "-o", library, cwd=folder)
        )
        require(run(CXX, "main.o", library, "-o", "mapped/run", cwd=folder))
        if "cannot trap" in run(folder / "default/run", 4).stderr:
            raise unittest.SkipTest("this processor cannot trap")

    def report(self, name, *arguments):
        done = run(self.folder / name / "run", *arguments)
        self.assertEqual(done.returncode, -signal.SIGFPE, done.stderr)
        return done.stderr

    def test_good_numbers_pass(self):
        for name in ("default", "mapped"):
            require(run(self.folder / name / "run", 4))

    def test_forward(self):
        self.assertRegex(
            self.report("default", -1), r"^ad: NaN .*\n  in f_\w+ at .*\n    const double root = std::sqrt"
        )

    def test_backward(self):
        self.assertRegex(
            self.report("default", 0),
            r"^ad: NaN .*\n  in f_\w+ at .*\n    // const double root = std::sqrt\(x\[i\]\);\n"
            r"    d_x\[i\] \+= ",
        )

    def test_the_models_line(self):
        for x in (-1, 0):
            self.assertIn(f" at {self.folder}/model.h:5\n    const double root =", self.report("mapped", x))

    def test_an_integer_division_is_no_nan(self):
        self.assertEqual(self.report("default", 4, 0), "")

    @needs_gdb
    def test_gdb_stops_at_the_statement(self):
        output = gdb(["run", "print i"], self.folder / "default/run", 0)
        self.assertRegex(output, r"SIGFPE.*\n.*\n\d+\s+d_x\[i\] \+= .*\n\$1 = 1\n")


if __name__ == "__main__":
    unittest.main()
