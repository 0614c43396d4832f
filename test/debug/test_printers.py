"""gdb's pretty-printers show the runtime's types, and withstand garbage."""

import re
import sys
import unittest

from debugging import gdb, needs_gdb
from harness import ROOT

PROGRAM = sys.argv.pop(1)
GARBAGE = "<not initialised, or destroyed>"
EXPECTED = {
    "matrix": "float32[2, 3] on cpu = {1, 2, 3, 4, 5, 6}",
    "transposed": "float32[3, 2] on cpu, strides [1, 3] = {1, 4, 2, 5, 3, 6}",
    "column": "float32[2] on cpu, strides [3] = {3, 6}",
    "expanded": "float32[3] on cpu, strides [0] = {1, 1, 1}",
    "scalar": "float64[] on cpu = {-0.125}",
    "half": "float16[3] on cpu = {1.5, -inf, nan}",
    "brain": "bfloat16[2] on cpu = {-2.5, 256}",
    "small": "int32[2] on cpu = {-7, 8}",
    "wide": "int64[1] on cpu = {-1099511627776}",
    "mask": "bool[2] on cpu = {false, true}",
    "many": "int64[1000] on cpu = {0, 1, 2, 3, 4, 5, 6, 7, ...}",
    "none": "float32[0, 3] on cpu = {}",
    "undefined": "undefined",
    "moved": "undefined",
    "matrix.body_->strides": "[3, 1]",
    "saved": "{hidden = float32[2, 3] on cpu = {1, 2, 3, 4, 5, 6}, bias = float32[2] on cpu, "
    "steps = stack of 1 = {float64[] on cpu = {-0.125}}}",
    "numbers": f"stack of 40 = {{{', '.join(map(str, range(40)))}}}",
    "row": "row of 3 from index 2 = {0, 9, 0}",
}


@needs_gdb
class Printers(unittest.TestCase):
    maxDiff = None

    def printed(self, *commands):
        start = [f"source {ROOT}/tools/gdb/ad_printers.py", "break look", "run", "up"]
        output = gdb([*start, *commands], PROGRAM)
        self.assertNotIn("Python", output)
        return re.findall(r"^\$\d+ = (.*)", output, re.M)

    def test_values(self):
        self.assertEqual(self.printed(*(f"print {name}" for name in EXPECTED)), list(EXPECTED.values()))

    def test_number_of_elements(self):
        shown = self.printed("set print tensor-elements 2", "print many")
        self.assertEqual(shown, ["int64[1000] on cpu = {0, 1, ...}"])

    def test_device_memory_is_not_read(self):
        on_device = ["set var victim.body_->spec.device = 1", "set var victim.body_->data = 8"]
        self.assertEqual(self.printed(*on_device, "print victim"), ["float32[2] on cuda"])

    def test_garbage(self):
        faults = {
            "matrix": "matrix.body_ = 8",
            "victim": "victim.body_->data = 8",
            "scalar": "scalar.body_->spec.shape.size_ = 1000000",
            "half": "half.body_->spec.dtype = 99",
            "brain": "brain.body_->spec.device = 7",
            "small": "small.body_->numel = 3",
            "wide": "wide.body_->references = 0",
            "many": "many.body_->strides.items_[0] = 0x7fffffffffffffff",
            "numbers": "numbers.current_->previous = numbers.current_",
            "saved.steps": "saved.steps.top_ = 0",
            "row": "row.capacity_ = -1",
        }
        damage = [f"set var {fault}" for fault in faults.values()]
        self.assertEqual(
            self.printed(*damage, *(f"print {name}" for name in faults)), [GARBAGE] * len(faults)
        )


if __name__ == "__main__":
    unittest.main()
