"""What makes ejected code stale, what stays generated, and what is never trusted."""

import json
import re
import unittest

from project import ADTOOL
from small_model import HEADER, MODEL, SOURCE, SmallProject


class Whole(SmallProject):
    def test_only_a_change_that_matters_is_stale(self):
        self.adtool("eject")
        self.edit()
        self.replace("model.h", "// The entry.", "// Said\n// differently.")
        self.replace("model.h", "x + 1", "x + 2")
        self.replace("model.h", "  return u * v;", "  // Both.\n  return u\n * v;")
        before = self.files()
        self.build_step("--", "-I.", "-DNDEBUG")
        self.adtool("generate")
        self.adtool("sync", "--check")
        self.change_another_statement()
        report = self.build_step(status=1)
        self.assertRegex(report, r"ad/model.ad.cpp:\d+: error: 'inner_backward' is stale")
        self.assertIn("\n  adtool sync model.h -o ad\n", report)
        self.adtool("generate", status=1)
        self.assertEqual(self.files(), before)

    def test_a_clean_merge_that_is_wrong_is_reported_and_does_not_build(self):
        self.adtool("eject")
        self.write(SOURCE, re.sub(r"(d_b \+= .*)kScale", r"\g<1>3.0", self.read(SOURCE)))
        self.assertIn("verdict: numeric", self.adtool("sync"))
        self.replace("model.h", "kScale = 3", "kScale = 5")
        self.assertIn("it rests on 'kScale', which has changed", self.build_step(status=1))
        self.assertIn("verdict: different", self.adtool("sync", status=1))
        self.assertIn("failed verification", self.build_step(status=1))
        self.adtool("sync", "--check", status=1)
        self.replace(SOURCE, "3.0", "5.0")
        self.build_step()
        self.adtool("sync")
        self.assertEqual(json.loads(self.read("ad/model.ad.json"))["rejected"], "")

    def test_macros_and_operators_that_an_edit_rests_on(self):
        macro = "#if 1\n#define SCALE 3\n#else\n#define SCALE 4\n#endif\n"
        model = MODEL.replace("constexpr double kScale = 3;", macro + "constexpr double kScale = SCALE;")
        model += "struct Unit {};\ninline int operator-(Unit) { return 1; }\n"
        self.write("model.h", model)
        self.adtool("eject")
        self.edit()
        for old, new, status in [
            ("#if 1", "#if 0", 1),
            ("return 1;", "return 2;", 1),
            ("// The entry.", "#if 0\n#endif", 0),
        ]:
            self.write("model.h", model.replace(old, new))
            self.assertEqual("it rests on" in self.build_step(status=status), status == 1)

    def test_without_edits_a_sync_gives_the_generated_code(self):
        self.adtool("eject", "--mode", "reverse,forward")
        self.change_another_statement()
        self.adtool("sync", "--", "-I.")
        self.adtool("generate", "--mode", "reverse,forward", folder="fresh")
        for name in ("model.ad.h", "model.ad.cpp"):
            self.assertEqual(self.files()[name], self.files("fresh")[name])

    def test_an_edit_that_the_verifier_does_not_run_is_undecided(self):
        self.adtool("eject", "--mode", "reverse,forward")
        self.write(SOURCE, re.sub(r"(double f_jvp\(.*\{\n)", r"\1  d_a = -d_a;\n", self.read(SOURCE)))
        self.assertIn("only reverse mode: f_jvp", self.adtool("sync", status=3))

    def test_options_are_remembered_wherever_the_project_is(self):
        self.write(
            "a/model.h",
            MODEL.replace("AD_DIFFERENTIABLE ", "").replace("= 3", "= SCALE") + '#include "more.h"\n',
        )
        self.write("a/inc/more.h", "")
        self.write("a/mine.cpp", "double one() { return 1; }\n")
        self.model = "a/model.h"
        flags = ["--", "-DSCALE=3", "-Ia/inc"]
        self.adtool("eject", "--function", "f", "--const", "a", "--impl", "a/mine.cpp", *flags, folder="a/ad")
        self.replace("a/" + SOURCE, "d_b += ", "d_b += one() * ")
        self.replace("a/" + SOURCE, "\n\n", "\n\ndouble one();\n\n")
        self.folder = (self.folder / "a").rename(self.folder / "b")
        self.model = "model.h"
        self.replace("model.h", "u * v", "u * v * u")
        self.assertIn("verdict: numeric", self.adtool("sync"))
        self.assertIn("double f_grad(double a, double b, double& d_b)", self.read(HEADER))
        self.call(ADTOOL, "verify", "model.h", "--impl", SOURCE)

    def test_edits_from_an_older_model_are_not_taken_for_current(self):
        self.adtool("generate")
        self.edit()
        self.change_another_statement()
        before = self.files()
        self.assertIn("Nothing is ejected", self.adtool("eject", status=1))
        self.assertEqual(self.files(), before)

    def test_committed_output_is_checked_too(self):
        self.adtool("generate")
        self.build_step()
        self.change_another_statement()
        self.assertIn("adtool generate model.h -o ad", self.build_step(status=1))

    def test_a_style_with_crlf(self):
        self.write(".clang-format", "LineEnding: CRLF\n")
        for words in (["generate"], ["eject", "--function", "f"], ["sync"]):
            self.replace("model.h", "u * v", "u * v * a")
            self.adtool(*words)
            self.assertNotIn("\r\r", self.read(SOURCE))
            self.expect_right_gradient()

    def test_a_link_stays_a_link(self):
        self.adtool("eject")
        (self.folder / SOURCE).rename(self.folder / "elsewhere.cpp")
        (self.folder / SOURCE).symlink_to("../elsewhere.cpp")
        self.change_another_statement()
        self.adtool("sync")
        self.assertTrue((self.folder / SOURCE).is_symlink())
        self.assertIn("tanh", self.read("elsewhere.cpp"))


class Chosen(SmallProject):
    def test_the_rest_follows_the_model(self):
        self.adtool("eject", "--function", "inner")
        self.assertNotIn("f_backward", self.read(SOURCE))
        self.replace(HEADER, "struct InnerSaved {", "struct InnerSaved {\n  double mine = 0;")
        self.replace(SOURCE, "saved) {\n", "saved) {\n  saved.mine = 1;\n")
        self.expect_right_gradient()

        self.replace("model.h", "u * v", "u * v * inner(b)")
        before = self.files()
        self.build_step()
        self.assertEqual(self.files(), before)
        self.expect_right_gradient("-I", "built")
        self.assertIn("behind the model", self.adtool("sync", "--check", status=1))
        self.assertIn("was edited", self.adtool("generate", status=1))

        # What is verified is the merge, and not the build's older copy.
        self.replace("model.h", "inner(b)", "inner(b * b)")
        self.assertIn("verdict: numeric", self.adtool("sync", "--function", "inner", "--", "-Ibuilt"))
        self.assertNotIn("inner_grad", self.read(HEADER))
        self.expect_right_gradient()
        self.change_another_statement()
        self.assertIn("'inner_backward' is stale", self.build_step(status=1))

    def test_generate_keeps_the_rest_current(self):
        self.adtool("eject", "--function", "inner_backward")
        self.replace(SOURCE, "{\n", "{\n  // Mine.\n")
        mine = self.read(SOURCE)
        self.replace("model.h", "u * v", "u * v * inner(b)")
        self.adtool("generate")
        self.assertEqual(self.read(SOURCE), mine)
        self.expect_right_gradient()
        self.replace("ad/model.ad.inc", "d_b += ", "d_b += 1.0 * ")
        for subcommand in ("generate", "sync"):
            self.assertIn("is generated, but was edited", self.adtool(subcommand, status=1))

    def test_an_edited_caller_is_stale_with_its_callee(self):
        self.adtool("eject", "--function", "f")
        self.change_another_statement()
        self.build_step()
        self.edit()
        self.assertRegex(
            self.build_step(status=1), r"'f_backward' is edited, and is stale: it rests on 'inner"
        )

    def test_more_can_be_ejected_later(self):
        self.adtool("eject", "--function", "f")
        self.edit()
        self.adtool("eject", "--function", "inner_backward", "--no-verify")
        self.assertIn("void inner_backward", self.read(SOURCE))
        self.expect_right_gradient()
        self.adtool("eject", "--no-verify")
        self.adtool("generate", folder="fresh")
        self.assertEqual(self.read(SOURCE).replace("/* mine */ 1.0 * ", ""), self.read("fresh/model.ad.cpp"))
        self.assertEqual(self.read(HEADER), self.read("fresh/model.ad.h"))
        self.assertNotIn("model.ad.inc", self.files())

    def test_a_model_that_cannot_be_included(self):
        self.write("model.h", MODEL.replace("inline ", ""))
        self.adtool("eject", "--function", "f")
        self.edit()
        self.expect_right_gradient()
        self.replace("model.h", "// The entry.", "double added(double x) { return x; }")
        self.build_step()
        self.expect_right_gradient("-I", "built")
        self.adtool("sync")

    def test_an_unrelated_function_of_a_source_file_is_not_stale(self):
        self.model = "model.cpp"
        self.write("model.cpp", MODEL.replace("#pragma once", "").replace("inline double f", "double f"))
        self.adtool("eject")
        self.edit()
        self.replace(
            "model.cpp",
            "unrelated(double x) { return x + 1; }",
            "other(double x) { return x; }\nstruct New {};",
        )
        self.build_step()
        self.replace("model.cpp", "kScale = 3", "kScale = 5")
        self.assertIn("'kScale' is stale", self.build_step(status=1))
        self.assertIn("verdict: numeric", self.adtool("sync"))

    def test_an_unknown_name_is_refused(self):
        self.assertIn("no function named 'g'", self.adtool("eject", "--function", "g", status=1))
        self.assertFalse((self.folder / "ad").exists())


if __name__ == "__main__":
    unittest.main()
