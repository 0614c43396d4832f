"""Each program in refused/ has to be refused at a line that says `// refused here`, with a way out."""

import re
import tempfile
import unittest
from pathlib import Path

from harness import HERE, adtool

# These have a fault of its own at each mark.
EVERY_LINE = {"copies_that_differ", "hidden_control", "tensor_through_copy", "unknown_library"}


class Refusals(unittest.TestCase):
    def test_each_program(self):
        for case in sorted((HERE / "refused").glob("*.h")):
            with self.subTest(case.name), tempfile.TemporaryDirectory() as folder:
                done = adtool("generate", case, "-o", folder, "--function", "f")
                lines = case.read_text().splitlines()
                marked = {n for n, line in enumerate(lines, 1) if "// refused here" in line}
                named = {int(n) for n in re.findall(rf"{case.name}:(\d+):\d+: error", done.stderr)}
                self.assertEqual(done.returncode, 1, done.stderr)
                self.assertTrue(named and named <= marked, done.stderr)
                if case.stem in EVERY_LINE:
                    self.assertEqual(named, marked, done.stderr)
                self.assertIn(": note: ", done.stderr)
                self.assertEqual(list(Path(folder).iterdir()), [])

    def test_all_errors_come_at_once_with_the_chain_of_calls(self):
        with tempfile.TemporaryDirectory() as folder:
            model = Path(folder) / "model.h"
            model.write_text(
                "double bessel(double), airy(double);\n"
                "inline double inner(double r) { return bessel(r); }\n"
                "inline double f(double r) {\n"
                "  return inner(r) + airy(r);\n"
                "}\n"
            )
            errors = adtool("generate", model, "-o", folder, "--function", "f").stderr
        self.assertIn("model.h:2:40: error: cannot differentiate 'bessel': its body is not visible", errors)
        self.assertIn("note: include its definition, or give it a derivative with AD_RULE(bessel)", errors)
        self.assertIn("model.h:4:10: note: in 'inner', which is called here", errors)
        self.assertIn("model.h:4:21: error: cannot differentiate 'airy'", errors)


if __name__ == "__main__":
    unittest.main()
