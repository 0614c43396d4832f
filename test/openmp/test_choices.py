"""The way in which each loop of loops.h is shared out. The other tests would pass on one thread too."""

import re
import tempfile
import unittest
from pathlib import Path

from harness import adtool, require

MODEL = Path(__file__).resolve().parent / "loops.h"
WAYS = {
    "elementwise": ["Plain stores: one iteration owns each element of d_x and d_w."],
    "reduction": ["reduction(+ : d_scale)", "schedule(dynamic, 2)"],
    "matrix_vector": ["ThreadSum<double*> d_x_sum", "#pragma omp simd"],
    "stencil": ["Turns: only neighbours add to the same element of d_x"],
    "heat": ["Turns: only neighbours add to the same element of d_u"],
    "gather": ["Atomics: any two iterations may meet in d_x."],
    "scatter": ["Plain stores"],
    "bodies": ["A sum for each thread: many iterations add to the same elements of d_points."],
    "private_variables": ["reduction(+ : d_start)"],
    "region": ["Plain stores"],
    "strides": ["Plain stores"],
    "apply": ["one iteration owns each element of d_layer.weights and d_layer.bias."],
    "batch": ["ThreadSum<Layer>", "Atomics"],
    "views": ["Atomics"],
    "lanes": ["#pragma omp simd"],
}


class Choices(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        with tempfile.TemporaryDirectory() as folder:
            require(adtool("generate", MODEL, "-o", folder))
            text = (Path(folder) / "loops.ad.cpp").read_text()
        cls.functions = {found[1]: found[0] for found in re.finditer(r"^\w+ (\w+)\(.*?^}", text, re.M | re.S)}

    def test_both_passes_are_shared_out(self):
        for name, signs in WAYS.items():
            with self.subTest(name):
                backward = self.functions[f"{name}_backward"]
                for code in (self.functions[f"{name}_forward"], backward):
                    self.assertIn("#pragma omp simd" if name == "lanes" else "#pragma omp parallel", code)
                    self.assertNotIn("One thread", code)
                for sign in signs:
                    self.assertIn(sign, backward)
                self.assertEqual("Atomics" in backward, any("Atomics" in sign for sign in signs))

    def test_a_loop_on_one_thread_says_why(self):
        code = self.functions["one_thread_backward"]
        self.assertNotIn("#pragma", code)
        self.assertIn("One thread runs this loop: its iterations pass product on to each other.", code)


if __name__ == "__main__":
    unittest.main()
