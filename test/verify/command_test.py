"""`adtool verify`, from the command line to the exit status."""

import json
import os
import shlex
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

from tool import Case, adtool, checks_of, verdicts_of

MODELS = Path(__file__).parent / "models"

SQUARE = """\
#include <ad/annotations.h>
#include <tuple>
AD_DIFFERENTIABLE double square(double x) { return x * x; }
AD_EXAMPLE(square) auto square_example() { return std::tuple{1.5}; }
"""

ROUNDED = """\
#include <ad/annotations.h>
#include <cmath>
#include <type_traits>
inline double quantise(double x) { const double steps = std::round(4 * x); return steps / 4; }
AD_RULE(quantise) inline void quantise_backward(double d_result, double& d_x) { d_x += d_result; }
AD_DIFFERENTIABLE inline double f(double x, double scale) {
  static_assert(std::is_floating_point_v<double>, "built in");
  return quantise(x) * x * scale;
}
"""

# A derivative written from nothing, which fails in the way that the environment asks.
SQUARE_BY_HAND = """\
#include "square.ad.h"
#include <unistd.h>
#include <cstdio>
#include <cstdlib>
#include <string>
double square_forward(double x, SquareSaved&) { return x * x; }
double square_vjp(double x, double d_result, double& d_x) {
  const std::string fault = std::getenv("FAULT");
  std::puts("chatter");
  if (fault == "segv") *static_cast<volatile int*>(nullptr) = 0;
  if (fault == "exit") std::exit(0);
  if (fault == "_exit") _exit(0);
  while (fault == "hang") sleep(1);
  d_x += 2 * x * d_result;
  return x * x;
}
double square_grad(double x, double& d_x) { return square_vjp(x, 1, d_x); }
"""


class Tensors(Case):
    def test_generated_code_passes(self):
        run = adtool("verify", MODELS / "network.h", "--json")
        self.expect(run, 0)
        checks = checks_of(run)
        layers = [f"d_w.layers.{i}.{field}" for i in (0, 1) for field in ("weight", "bias")]
        for function, names in {
            "loss": ["result", *layers, "d_x"],
            "moments": ["result.first", "result.second", "d_x"],
            "advance": ["state", "d_state", "d_weight"],
        }.items():
            self.assertEqual(verdicts_of(checks[function]), dict.fromkeys(names, "bitwise"))
        oracles = {line["name"]: line["oracle"] for line in checks["scaled"]["gradients"]}
        self.assertEqual(oracles, {"d_x": "tape", "d_scale": "finite differences"})
        self.assertEqual(checks["with_rule"]["verdict"], "structural")
        self.assertEqual(json.loads(run.stdout)["verdict"], "numeric")

    def test_a_flipped_sign_and_a_wrong_rule_are_named(self):
        model = self.write("network.h", (MODELS / "network.h").read_text().replace("3.0 * x", "2.0 * x"))
        source = self.edited(model, r"(cross_entropy_backward\([^;]*)d_result", r"\1-d_result")
        run = adtool("verify", model, "--impl", source, "--dtype", "bfloat16", "--seed", 7)
        self.expect(run, 1, "--seed 7")
        self.assertRegex(run.stdout, r"d_w.layers.0.weight +bfloat16\[4, 4\] +different +element \[")
        self.assertRegex(run.stdout, r"d_x +bfloat16\[40\] +different")
        self.assertRegex(run.stdout, r"d_weight +bfloat16\[3, 3\] +bitwise")


class PlainCpp(Case):
    def test_only_the_edited_gradient_differs(self):
        source = self.edited(MODELS / "plain.h", r"d_x\[i - 1\] -=", "d_x[i - 1] +=")
        alone = self.write("elsewhere/edited.cpp", source.read_text())
        scratch = self.folder / "scratch"
        scratch.mkdir()
        run = adtool("verify", MODELS / "plain.h", "--impl", alone, "--json", TMPDIR=str(scratch))
        self.expect(run, 1)
        self.assertEqual(
            {function: verdicts_of(check) for function, check in checks_of(run).items()},
            {
                "plain::energy": {"result": "bitwise", "d_x": "different"},
                "plain::potential": {
                    "result": "bitwise",
                    "d_bodies.*.mass": "numeric",
                    "d_bodies.*.height": "numeric",
                },
                "plain::rotate": {"point": "bitwise", "d_point": "numeric", "d_angle": "numeric"},
                "plain::norm": {"result": "bitwise", "d_v": "numeric"},
            },
        )
        self.assertEqual(list(scratch.iterdir()), [])

    def test_a_model_in_a_source_file_with_its_own_main(self):
        text = (MODELS / "plain.h").read_text().replace("#pragma once", "").replace(" inline", "")
        model = self.write("program.cpp", text + "int main() { return 9; }\n")
        self.expect(adtool("verify", model), 0, "by the scalar tape and finite differences")

    def test_inputs_are_made_where_there_is_no_example(self):
        run = adtool("verify", MODELS / "no_examples.h", "--json", "--", "-O0")
        self.expect(run, 1)
        points = {}
        for check in json.loads(run.stdout)["checks"]:
            points.setdefault(check["function"], []).append(check)
        passing = [
            "by_count",
            "by_fields",
            "by_type",
            "of_a_probability",
            "with_stops",
            "with_hooks",
        ]
        self.assertEqual(
            {function: [check["verdict"] for check in checks] for function, checks in points.items()},
            dict.fromkeys(passing, ["numeric"] * 3)
            | {"on_a_kink": ["numeric"], "with_a_wrong_rule": ["different"]}
            | {function: ["undecided"] for function in ("never_finite", "always_flat", "of_a_callback")},
        )
        for function in passing:
            self.assertEqual({line["oracle"] for line in points[function][0]["gradients"]}, {"tape"})
        shapes = {line["name"]: line["shape"] for name in passing for line in points[name][0]["gradients"]}
        self.assertEqual([shapes[name] for name in ("d_matrix", "d_grid.cells", "d_z")], [[12], [16], [2]])
        self.assertIn("tape alone", points["on_a_kink"][0]["gradients"][0]["reason"])
        for function in ("never_finite", "of_a_callback"):
            self.assertIn(f"AD_EXAMPLE({function})", points[function][0]["reason"])

    def test_without_the_tape_a_straight_through_rule_is_undecided(self):
        run = adtool("verify", self.write("rounded.h", ROUNDED))
        self.expect(run, 3, "the rule of 'quantise' gives a derivative to a function that has none")
        self.assertRegex(run.stdout, r"d_scale .* numeric .* by finite differences")
        self.assertRegex(run.stdout, r"does not run on the scalar tape: rounded.h:7: static.*built in")

    def test_an_example_that_does_not_fit_is_undecided(self):
        model = self.write(
            "square.h", SQUARE + "AD_EXAMPLE(square) auto pair() { return std::tuple{1, 2}; }\n"
        )
        self.expect(adtool("verify", model), 3, "does not fit")

    def test_a_status_without_a_report_is_no_pass(self):
        model = self.write("square.h", SQUARE)
        run = adtool("verify", model, "--impl", self.write("mine.cpp", SQUARE_BY_HAND), FAULT="_exit")
        self.expect(run, 1, "before it gave a verdict")

    def test_the_report_has_a_command_that_repeats_the_run(self):
        model = self.write("it's/square.h", SQUARE)
        source = self.write("mine.cpp", SQUARE_BY_HAND.replace("2 * x", "3 * x"))
        run = adtool("verify", model, "--impl", source, "--json", "--", "-DTEXT=a b", FAULT="")
        self.expect(run, 1)
        self.assertEqual(
            shlex.split(json.loads(run.stdout)["command"])[-9:],
            [*run.args[:6], "--seed", "0", "--", "-DTEXT=a b"][-9:],
        )


class WrittenProgram(Case):
    def test_it_builds_alone_and_reports_crashes(self):
        self.write("from/shared/power.h", "#pragma once\n#define POWER(x) (x * x * ONE)\n")
        text = "#include <power.h>\n" + SQUARE.replace("x * x", "POWER(x)")
        model = self.write("from/models/square.h", text)
        source = self.write("from/mine.cpp", SQUARE_BY_HAND)
        arguments = ["verify", model, "--impl", source, "--write-program", self.folder / "program"]
        arguments += ["--", "-I", self.folder / "from/shared", "-DONE=1"]
        self.expect(adtool(*arguments), 0)
        self.expect(adtool(*arguments), 1, "not an empty folder")
        shutil.rmtree(self.folder / "from")

        # Make cannot take this test's folder name.
        with tempfile.TemporaryDirectory() as elsewhere:
            moved = Path(shutil.move(self.folder / "program", elsewhere))
            for command in (["-S.", "-Bbuild", "-DCMAKE_BUILD_TYPE=Debug"], ["--build", "build", "-j2"]):
                subprocess.run([os.environ.get("CMAKE", "cmake"), *command], cwd=moved, check=True)

            def check(fault, *options):
                command = [moved / "build/adtool_check", *options]
                return subprocess.run(
                    command, capture_output=True, text=True, env={"FAULT": fault}, check=False
                )

            [gradient] = checks_of(check("", "--json"))["square"]["gradients"]
            self.assertEqual((gradient["verdict"], gradient["oracle"]), ("numeric", "tape"))
            self.expect(check("segv"), 1, "different: square_vjp crashed")
            self.assertEqual(checks_of(check("exit", "--json"))["square"]["verdict"], "different")
            self.expect(check("", "--device", "cuda"), 3, "has none")
            self.expect(check("", "--seed", "x"), 2, "--seed")
            self.expect(check("hang", "--time-limit", "1"), 3, "square_vjp did not end within 1 s")

            for changed, advice in (
                (moved / "model/shared/power.h", "build it again"),
                (source, "--write-program"),
            ):
                text = changed.read_text() if changed.exists() else SQUARE_BY_HAND
                self.write(changed, text + "\n")
                self.expect(check(""), 1, advice)
                self.assertIn(changed.name, json.loads(check("", "--json").stdout)["error"])
                changed.write_text(text)
                self.expect(check(""), 0)


class BadInput(Case):
    def test_wrong_usage(self):
        model = MODELS / "plain.h"
        self.expect(adtool("verify", model, "--device", "tpu"), 2, "'tpu'")
        self.expect(adtool("verify", model, "--dtype", "int8"), 2, "'int8'")
        self.expect(adtool("verify", model, "--time-limit=-1"), 2, "--time-limit")
        for option in ("--json", "--structural", "--large", "--time-limit=5"):
            self.expect(adtool("verify", model, option, "--write-program", self.folder), 2, "--write-program")

    def test_files_and_programs_that_are_missing(self):
        model = self.write("square.h", SQUARE)
        self.expect(adtool("verify", model, "--impl", self.folder / "none.cpp"), 1, "none.cpp")
        self.expect(adtool("verify", model, CXX="no-such-compiler -O2"), 1, "no-such-compiler")

    def test_an_implementation_that_does_not_compile(self):
        model = self.write("square.h", SQUARE)
        run = adtool("verify", model, "--impl", self.write("mine.cpp", "#error not yet\n"), "--json")
        self.expect(run, 1, "mine.cpp:1")
        self.assertEqual(json.loads(run.stdout)["verdict"], "undecided")

    def test_an_implementation_that_includes_an_old_copy_of_the_model(self):
        self.expect(adtool("generate", self.write("old/square.h", SQUARE), "-o", self.folder / "old"), 0)
        model = self.write("square.h", SQUARE.replace("x * x", "x * x * x"))
        self.expect(
            adtool("verify", model, "--impl", self.folder / "old/square.ad.cpp"), 1, "does not include"
        )


if __name__ == "__main__":
    unittest.main()
