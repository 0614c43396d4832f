"""adtool generate as a command: its options, its exit statuses, and the files that people give it."""

import json
import tempfile
import unittest
from pathlib import Path

from harness import WARNINGS, adtool, build_and_run, require

MODEL = """#pragma once
// Größe
inline double f(double a, double b) {
  const double product = a *  // a comment inside a statement
\t\t\t\t\t\t/* */
                         b;
  return product * a;
}
"""
MAIN = """#include <cstdio>
#include "model.ad.h"
int main() {
  double d_a = 0, d_b = 0;
  const double value = f_grad(2, 3, d_a, d_b);
  std::printf("%g %g %g", value, d_a, d_b);
}
"""


class CommandLine(unittest.TestCase):
    def setUp(self):
        holder = tempfile.TemporaryDirectory()
        self.addCleanup(holder.cleanup)
        self.folder = Path(holder.name)

    def write(self, name, text):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return path

    def generate(self, model, *more):
        return adtool("generate", model, "-o", model.parent / "out", "--function", "f", *more)

    def output(self, model):
        return [path.read_bytes() for path in sorted((model.parent / "out").glob("model.*"))]

    def gradient(self, model, *more):
        out = model.parent / "out"
        return build_and_run(
            self.folder, self.write("main.cpp", MAIN), out / "model.ad.cpp", "-I", out, *more
        )

    def test_each_file_differentiates_with_its_own_static_variable(self):
        model = self.write(
            "model.h",
            "static double gain = 1;\nstatic double f(double a, double b) { return gain * a * b; }\n",
        )
        require(self.generate(model))
        main = self.write("main.cpp", MAIN.replace("int main() {", "int main() {\n  gain = 5 + f(0, 0);"))
        out = self.folder / "out"
        printed = build_and_run(self.folder, main, out / "model.ad.cpp", "-I", out, *WARNINGS)
        self.assertEqual(printed, "30 15 10")

    def test_help_and_version(self):
        self.assertRegex(require(adtool("--version")), r"^adtool version \d+\.\d+")
        self.assertRegex(require(adtool("--help")), r"(?s)explain.*generate.*verify")
        self.assertIn("--function", require(adtool("generate", "--help")))

    def test_wrong_usage_exits_with_2(self):
        for words in (
            [],
            ["differentiate"],
            ["generate"],
            ["generate", "m.h"],
            ["generate", "m.h", "-o", "x", "--mode", "sideways"],
        ):
            self.assertEqual(adtool(*words).returncode, 2, words)

    def test_bad_input_names_the_cause_and_writes_nothing(self):
        model = self.write("model.h", MODEL)
        for done, cause in [
            (self.generate(self.folder / "missing.h"), "there is no such file"),
            (
                self.generate(self.write("broken.h", "double f(double a) { return a +; }")),
                "broken.h:1:32: error",
            ),
            (adtool("generate", model, "-o", self.folder / "out"), "nothing to differentiate"),
            (self.generate(model, "--function", "g"), "no function named 'g'"),
            (self.generate(model, "--const", "c"), "--const names 'c'"),
            (self.generate(model, "-p", self.folder), "compile_commands.json"),
            (adtool("generate", model, "-o", model / "out", "--function", "f"), "cannot create"),
        ]:
            self.assertEqual(done.returncode, 1, cause)
            self.assertIn(cause, done.stderr)
        self.assertFalse((self.folder / "out").exists())

    def test_a_refusal_leaves_the_earlier_output(self):
        model = self.write("model.h", MODEL)
        require(self.generate(model))
        before = self.output(model)
        self.write("model.h", "double g(double);\ninline double f(double a) { return g(a); }\n")
        self.assertEqual(self.generate(model).returncode, 1)
        self.assertEqual(self.output(model), before)

    def test_a_file_as_people_save_it_gives_the_same_output(self):
        clean = self.write("clean/model.h", MODEL)
        saved = self.write("mes modèles 模型/model.h", b"\xef\xbb\xbf" + MODEL.replace("\n", "\r\n").encode())
        require(self.generate(clean))
        require(self.generate(saved))
        self.assertEqual(self.output(clean), self.output(saved))
        self.assertEqual(self.gradient(saved, *WARNINGS), "12 12 4")

    def test_a_source_file_links_beside_its_derivatives(self):
        self.write("scale.h", "#pragma once\nconstexpr double kScale = 1;\n")
        model = self.write(
            "model.cpp",
            '#include "scale.h"\n'
            "int calls = 0, unused = 1;\n"
            "auto width = sizeof(double);\n"
            "struct Pair { double a, b; double product() const; };\n"
            "double Pair::product() const { return a * b; }\n"
            "void count() { ++calls; }\n"
            "static double times(double a, double b) { return a * b * kScale; }\n"
            "double f(double a, double b) { count(); return times(Pair{a, b}.product(), a); }\n",
        )
        require(self.generate(model))
        self.assertEqual(self.gradient(model, model, *WARNINGS), "12 12 4")

    def test_a_source_files_classes_are_declared_for_its_header(self):
        model = self.write(
            "model.cpp",
            "struct Pair { double a, b; struct Inner; };\n"
            "struct Pair::Inner {};\n"
            "double f(const Pair& pair) { return pair.a * pair.b; }\n",
        )
        require(self.generate(model))
        header = self.output(model)[1]
        self.assertIn(b"struct Pair;", header)
        self.assertNotIn(b"struct Inner;", header)

    def test_text_that_passes_through_keeps_its_spelling(self):
        model = self.write(
            "model.h",
            "namespace space {\nstruct Bad { int code; };\n"
            "inline double f(double a) {\n  if (a < 0) throw Bad{1};\n  return a * a;\n}\n}\n",
        )
        require(self.generate(model))
        self.assertIn(b"throw Bad{1};", self.output(model)[0])

    def test_a_header_links_though_its_functions_are_not_inline(self):
        model = self.write("model.h", MODEL.replace("inline ", ""))
        require(self.generate(model))
        self.assertEqual(self.gradient(model, *WARNINGS), "12 12 4")

    def test_flags_come_from_the_command_line_or_a_database(self):
        self.write("extra/factor.h", "#define FACTOR BASE\n")
        model = self.write(
            "model.h", '#include "factor.h"\ninline double f(double a) { return FACTOR * a; }\n'
        )
        require(self.generate(model, "--", "-I", self.folder / "extra", "-DBASE=7"))
        self.assertIn(b"7 * a", self.output(model)[0])
        command = "g++ -Iextra -DBASE=9 -fconcepts-diagnostics-depth=2 -c main.cpp"
        self.write(
            "compile_commands.json",
            json.dumps([{"directory": str(self.folder), "file": "main.cpp", "command": command}]),
        )
        require(self.generate(model, "-p", self.folder))
        self.assertIn(b"9 * a", self.output(model)[0])

    def test_the_output_follows_the_projects_style(self):
        self.write(".clang-format", "IndentWidth: 7\n")
        model = self.write("model.h", MODEL)
        require(self.generate(model))
        self.assertIn(b"\n       return ", self.output(model)[0])


if __name__ == "__main__":
    unittest.main()
