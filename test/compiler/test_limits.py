"""Deep and large models: what is within the stated limits works, and what is past them is refused."""

import tempfile
import unittest
from pathlib import Path

from harness import adtool


def function(body):
    return f"inline double f(double a) {{\n{body}\n}}\n"


def calls(depth):
    chain = "".join(f"inline double g{i + 1}(double a) {{ return g{i}(a); }}\n" for i in range(depth))
    return "inline double g0(double a) { return a * a; }\n" + chain + function(f"return g{depth}(a);")


def types(depth):
    chain = "".join(f"struct S{i + 1} {{ S{i} inner; }};\n" for i in range(depth))
    return (
        "struct S0 { double v; };\n"
        + chain
        + function(f"S{depth} s{{a}};\nreturn s{'.inner' * depth}.v * a;")
    )


class Limits(unittest.TestCase):
    def generate(self, text):
        with tempfile.TemporaryDirectory() as folder:
            model = Path(folder, "model.h")
            model.write_text(text)
            done = adtool("generate", model, "-o", Path(folder, "out"), "--function", "f")
            self.assertEqual(Path(folder, "out").exists(), done.returncode == 0)
            return done

    def refused(self, text, words):
        done = self.generate(text)
        self.assertEqual(done.returncode, 1, done.stderr[-500:])
        self.assertRegex(done.stderr[:300], rf"^\S*model\.h:\d+:\d+: (fatal )?error: .*{words}")

    def test_deep_code_within_the_limits(self):
        loops = function("for (int i = 0; i < 1; ++i)\n" * 60 + "a *= a;\nreturn a;")
        horner = function("return " + "(0.5 + a * " * 30 + "a" + ")" * 30 + ";")
        for text in (loops, horner, calls(300), types(100)):
            done = self.generate(text)
            self.assertEqual(done.returncode, 0, done.stderr[:500])

    def test_statements(self):
        self.refused(function("do\n" * 5000 + "a *= a;" + "while (0);\n" * 5000 + "return a;"), "4096 levels")

    def test_expressions(self):
        self.refused(function("return a" + " + a\n" * 5000 + ";"), "4096 levels")
        self.refused(function("return " + "(\n" * 2000 + "a" + ")" * 2000 + ";"), "1024")

    def test_code_that_is_too_deep_for_the_parser(self):
        self.refused(function("return " + "-\n" * 1_000_000 + "a;"), "4096 levels")
        self.refused(function("return a" + " + a\n" * 1_000_000 + ";"), "4096 levels")

    def test_calls(self):
        self.refused(calls(8200), "calls nested deeper than 8192 levels")

    def test_types(self):
        self.refused(types(1100), "types nested deeper than 1024 levels")


if __name__ == "__main__":
    unittest.main()
