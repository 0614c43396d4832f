"""The watch for NaN stops at the operator that makes one, and at no other."""

import os
import signal
import sys
import unittest

from debugging import HERE, line_of
from harness import require, run

PROGRAM, DEVICE = sys.argv.pop(1), sys.argv.pop(1)
SOURCE = HERE / "nan_operators.cpp"


def case(name, **environment):
    return run(PROGRAM, DEVICE, name, env=os.environ | environment)


class Operators(unittest.TestCase):
    def assert_stops(self, done, operator, statement, by=signal.SIGABRT):
        self.assertEqual(done.returncode, -by, done.stderr)
        cause, place, shown = done.stderr.splitlines()[:3]
        self.assertIn(f"ad: NaN from {operator}", cause)
        self.assertTrue(place.endswith(f"{SOURCE.name}:{line_of(statement, SOURCE)}"), done.stderr)
        self.assertIn(statement, shown)

    def test_the_environment_is_the_switch(self):
        require(case("unwatched"))
        require(case("unwatched", AD_STOP_AT_NAN="0"))
        cause = f"log, in 2 of 3 elements of float32[3] on {DEVICE}"
        self.assert_stops(case("unwatched", AD_STOP_AT_NAN="1"), cause, "y = log(x);")

    def test_each_dtype(self):
        for dtype in ("float16", "bfloat16", "float64"):
            self.assert_stops(case(dtype), f"log, in 2 of 3 elements of {dtype}[3]", "y = log(x);")

    def test_writes_in_place(self):
        self.assert_stops(case("accumulation"), "accumulate,", "accumulate(d_x")
        self.assert_stops(case("product"), "linear_input_backward,", "linear_input_backward(")
        self.assert_stops(case("scatter"), "embedding_backward,", "embedding_backward(")
        self.assert_stops(case("step"), "sgd,", ".step(x, d_x)")
        self.assert_stops(case("overwritten_logits"), "cross_entropy_backward,", "cross_entropy_backward(")

    def test_the_tape(self):
        self.assert_stops(case("tape"), "sqrt_backward,", "sum(sqrt(x) * 0)")

    def test_another_thread(self):
        self.assert_stops(case("thread"), "log,", "y = log(x);")

    def test_an_error_is_thrown_as_ever(self):
        done = case("after_an_error")
        self.assertTrue(done.stdout.startswith("matmul: "), done.stdout)
        self.assert_stops(done, "log,", "y = log(x);")

    def test_numbers_trap_again_after_an_operator(self):
        done = case("number")
        if "cannot trap" in done.stderr:
            self.skipTest(done.stderr)
        self.assert_stops(done, "an invalid floating-point operation", "infinity * 0", signal.SIGFPE)

    def test_no_false_alarm(self):
        for name in ("masks", "recycled_memory", "after_the_watch"):
            require(case(name))

    def test_without_addr2line_the_operator_is_still_named(self):
        self.assertRegex(case("float64", PATH=str(HERE)).stderr, r"^ad: NaN from log, .*\nnote: .*addr2line")


if __name__ == "__main__":
    if case("masks").returncode == 77:
        sys.exit(77)
    unittest.main()
