"""--line-directives only adds lines, and with them the compiler attributes code to the model's statements."""

import re
import shutil
import tempfile
import unittest
from pathlib import Path

from debugging import gdb, line_of, needs_gdb
from harness import CXX, HERE, ROOT, WARNINGS, adtool, require, run

LAYER = """#pragma once
#include <cmath>
inline double layer(double first_input, double second_input) {
  const double product = std::sin(first_input * second_input) * std::exp(first_input - second_input);
  return std::tanh(product);
}
inline double logistic(double input) {
  return 1 / (1 + std::exp2(-input));
}
"""
MODEL = """#include <cassert>
#include <cstdio>
#include "layer.h"
inline double f(const double* x, int number_of_inputs) {
  assert(number_of_inputs > 0 && number_of_inputs < 1000000 && x != nullptr);
  std::puts(R"(two
lines)");
  double total = 0;
  for (int i = 1; i < number_of_inputs; ++i) {
    if (x[i] > 0)
      total += std::cosh(x[i]);
    else if (x[i] < -1)
      total += std::atan(x[i]);
    total = layer(total,
                  x[i - 1]);
  }
  return logistic(total);
}
"""
MAIN = """#include "model.ad.h"
int main() {
  double x[] = {0.5, 0.25}, d_x[2] = {};
  f_grad(x, 2, d_x);
}
"""
NARROW = "BasedOnStyle: LLVM\nColumnLimit: 50\nInsertBraces: true\n"
COMPILER = [CXX, "-std=c++20", "-Wpedantic", *WARNINGS, "-I", ROOT / "runtime/include"]


def generated(model, output, *options):
    require(adtool("generate", model, "-o", output, *options))
    return [(output / (model.stem + suffix)).read_bytes() for suffix in (".ad.h", ".ad.cpp")]


def attributed_lines(source):
    """Each line that the preprocessor makes of `source`: its file's name, its number and its text."""
    file, number = "", 0
    for text in require(run(*COMPILER, "-E", source)).splitlines():
        if marker := re.match(r'# (\d+) ".*?([^/]*)"', text):
            number, file = int(marker[1]), marker[2]
        else:
            yield file, number, text
            number += 1


class LineDirectives(unittest.TestCase):
    maxDiff = None

    def project(self, name="project", style=NARROW):
        temporary = tempfile.TemporaryDirectory()
        self.addCleanup(temporary.cleanup)
        folder = Path(temporary.name).resolve() / name
        folder.mkdir()
        for file, text in {
            "layer.h": LAYER,
            "model.h": MODEL,
            "main.cpp": MAIN,
            ".clang-format": style,
        }.items():
            (folder / file).write_text(text)
        return folder

    def assert_only_adds_lines(self, model, *options):
        default = generated(model, model.parent / "default", *options)
        mapped = generated(model, model.parent / "mapped", "--line-directives", *options)
        self.assertNotIn(b"#line", b"".join(default))
        self.assertIn(b"#line", mapped[1])
        self.assertEqual([re.sub(rb"(?m)^#line .*\n", b"", text) for text in mapped], default)

    def test_the_code_is_the_same(self):
        self.assert_only_adds_lines(shutil.copy(HERE / "golden/loops.h", self.project() / "loops.h"))
        folder = self.project(style=NARROW + "LineEnding: CRLF\n")
        self.assert_only_adds_lines(folder / "model.h", "--function", "f", "--mode", "reverse,forward,hvp")
        self.assertNotRegex((folder / "mapped/model.ad.cpp").read_bytes(), rb"[^\r]\n#line|#line .*[^\r]\n")

    def test_every_wrapped_line_has_its_statements_place(self):
        folder = self.project()
        generated(
            folder / "model.h", folder, "--function", "f", "--mode", "reverse,forward", "--line-directives"
        )
        source = folder / "model.ad.cpp"
        self.assertNotRegex(source.read_text(), r"assert\([^;]*#line")
        lines = [each for each in attributed_lines(source) if each[0] in ("model.h", "layer.h", source.name)]

        def places(pattern):
            return {(file, number) for file, number, text in lines if re.search(pattern, text)}

        self.assertEqual(places(r"std::(sin|cos|exp)\("), {("layer.h", 4)})
        self.assertEqual(places(r"std::(sinh|cosh)\("), {("model.h", 11)})
        self.assertEqual(places(r"std::exp2\("), {("layer.h", 8)})
        self.assertEqual(places(r"std::atan\("), {("model.h", 13)})
        self.assertEqual(places(r"if \(x\[i\] < -1"), {("model.h", 12)})
        self.assertEqual(places(r"for \(int i"), {("model.h", 9)})
        self.assertEqual(places(r"^ +.*layer_(forward|backward|jvp)\("), {("model.h", 14)})
        # Between the functions, lines are the file's own again.
        own = [(number, text.strip()) for file, number, text in lines if file == source.name and text.strip()]
        written = source.read_text().splitlines()
        self.assertTrue(any(number > 20 for number, _ in own))
        for number, text in own:
            self.assertTrue(written[number - 1].strip().startswith(text), (number, text))

    def test_odd_paths_are_quoted(self):
        folder = self.project('a "b" \\n é ??)\n*')
        generated(folder / "model.h", folder, "--function", "f", "--line-directives")
        require(run(*COMPILER, "main.cpp", "model.ad.cpp", "-o", "program", cwd=folder))
        self.assertEqual(require(run(folder / "program")), "two\nlines\n")
        # The message of `assert` holds __FILE__.
        self.assertIn(bytes(folder / "model.h") + b"\0", (folder / "program").read_bytes())

    @needs_gdb
    def test_a_breakpoint_in_the_model_stops_in_both_passes(self):
        folder = self.project("with space")
        generated(folder / "model.h", folder, "--function", "f", "--line-directives")
        require(run(*COMPILER, "-g", "main.cpp", "model.ad.cpp", "-o", "program", cwd=folder))
        line = line_of("std::tanh", folder / "layer.h")
        output = gdb([f"break layer.h:{line}", "run", "continue", "backtrace"], folder / "program")
        self.assertRegex(output, rf"Breakpoint 1.*layer_backward .*layer.h:{line}\n{line}\s+return std::tanh")
        self.assertRegex(output, r"#1 .* f_backward .*model.h:14\n")


if __name__ == "__main__":
    unittest.main()
