"""What the modes, hooks and rules refuse, and generated files as models."""

import tempfile
import unittest
from pathlib import Path

from harness import WARNINGS, adtool, build_and_run, require

HOOKS = "#include <ad/adjoint_hooks.h>\n"
# The mode, a model whose last line is at fault, and part of the error.
REFUSED = [
    (
        "reverse",
        HOOKS
        + "double f(double x) { double k = 2; ad::on_backward(x, [&](double& d) { d *= k; }); return x; }",
        "this hook refers to 'k', which is gone",
    ),
    (
        "forward",
        HOOKS + "double f(double x) { ad::on_backward(x, [](double& d) { d = 0; }); return x; }",
        "it changes an adjoint",
    ),
    (
        "reverse",
        HOOKS + "struct P { double x; };\ndouble f(P p) { ad::clear(p); return p.x; }",
        "it walks the fields of a struct",
    ),
    ("jacobian", "double f(const double* x) { return x[0]; }", "the size of 'x' is not known"),
    ("hvp", "void f(double x, double& y) { y = x * x; }", "it returns no number or tensor"),
    (
        "forward",
        "#include <ad/annotations.h>\nstruct P { double x; };\nP g(double t);\n"
        "AD_RULE(g) void g_backward(const P& d_result, double& d_t);\n"
        "double f(double x) { return g(x).x; }",
        "it has no rule for its tangent",
    ),
]


class Generate(unittest.TestCase):
    def setUp(self):
        temporary = tempfile.TemporaryDirectory()
        self.addCleanup(temporary.cleanup)
        self.folder = Path(temporary.name)

    def generate(self, model, *options):
        return adtool("generate", self.folder / model, "-o", self.folder, *options)

    def generate_root(self):
        (self.folder / "root.h").write_text(
            "#pragma once\n"
            "inline double root(double target) {\n"
            "  double guess = target;\n"
            "  while (guess * guess - target > 1e-13) guess = 0.5 * (guess + target / guess);\n"
            "  return guess;\n"
            "}\n"
        )
        require(self.generate("root.h", "--function", "root"))

    def test_refusals_name_the_line_and_a_way_out(self):
        for mode, text, error in REFUSED:
            with self.subTest(error):
                (self.folder / "model.h").write_text(text + "\n")
                done = self.generate("model.h", "--function", "f", "--mode", mode)
                self.assertEqual(done.returncode, 1, done.stderr)
                self.assertRegex(done.stderr, rf"model.h:{len(text.splitlines())}:\d+: error: .*{error}")
                self.assertIn(": note: ", done.stderr)

    def test_a_generated_source_file_is_a_model(self):
        self.generate_root()
        require(self.generate("root.ad.cpp", "--function", "root_grad", "--mode", "forward"))
        (self.folder / "main.cpp").write_text(
            '#include <cstdio>\n#include "root.ad.ad.h"\n'
            "int main() {\n"
            "  double first = 0, second = 0, slope = 0;\n"
            "  root_grad_jvp(4, first, 1, second, slope);\n"
            '  std::printf("%.6f %.6f", first, second);\n'
            "}\n"
        )
        self.assertEqual(
            build_and_run(self.folder, *self.folder.glob("*.cpp"), *WARNINGS), "0.250000 -0.031250"
        )

    def test_the_derivative_of_a_global_is_refused_a_second_time(self):
        (self.folder / "first.h").write_text(
            "#pragma once\ninline double kept;\ninline double f(double x) { kept = x; return kept * x; }\n"
        )
        require(self.generate("first.h", "--function", "f"))
        (self.folder / "second.h").write_text(
            '#include "first.ad.cpp"\ninline double g(double x) { double d = 0; f_grad(x, d); return d; }\n'
        )
        done = self.generate("second.h", "--function", "g")
        self.assertEqual(done.returncode, 1)
        self.assertRegex(done.stderr, r"first.ad.cpp:\d+:\d+: error: .* keeps a derivative in a global")

    def test_generated_passes_serve_as_rules(self):
        self.generate_root()
        (self.folder / "model.h").write_text(
            '#pragma once\n#include "root.ad.h"\n'
            "AD_RULE(root) double root_forward(double target, RootSaved& saved);\n"
            "AD_RULE(root)\n"
            "inline void undo(double target, RootSaved& saved, double d_result, double& d_target) {\n"
            "  root_backward(target, std::move(saved), d_result, d_target);\n"
            "}\n"
            "inline double f(double x) { return x * root(x); }\n"
        )
        require(self.generate("model.h", "--function", "f"))
        (self.folder / "main.cpp").write_text(
            '#include <cstdio>\n#include "model.ad.h"\n'
            'int main() { double d_x = 0; f_grad(4, d_x); std::printf("%.6f", d_x); }\n'
        )
        self.assertEqual(build_and_run(self.folder, *self.folder.glob("*.cpp"), *WARNINGS), "3.000000")


if __name__ == "__main__":
    unittest.main()
