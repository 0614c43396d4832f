"""--optimize through generate, explain, eject, sync and verify."""

import re
import unittest
from html.parser import HTMLParser

from tool import Case, adtool

MODEL = """#pragma once
#include <ad/ad.h>
using ad::Tensor;

AD_DIFFERENTIABLE inline Tensor loss(const Tensor& x, const Tensor& w) {
  Tensor hidden = linear(x, w);  // <b>one</b> & only
  Tensor opened = sigmoid(hidden);
  Tensor gated = opened * hidden;
  return sum(gated);
}

AD_EXAMPLE(loss) auto small() { return std::tuple{ad::randn({3, 5}), ad::randn({7, 5})}; }
inline auto large() { return std::tuple{ad::randn({64, 5}), ad::randn({32, 5})}; }
"""


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.attributes, self.text = set(), set(), ""
        self.feed(text)

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        self.attributes.update(name for name, _ in attrs)

    def handle_data(self, data):
        self.text += data


class Commands(Case):
    def setUp(self):
        super().setUp()
        self.model = self.write("model.h", MODEL)

    def test_explain_names_what_is_fused_and_measures_what_is_saved(self):
        page = self.folder / "page.html"
        run = adtool("explain", self.model, "--optimize", "--example", "large", "--html", page)
        self.expect(run, 0, "model.h:7: fuses 2 operators into fused_gated")
        self.assertIn("model.h:7: recomputes 'opened'", run.stdout)
        self.assertIn("1 x float32[64, 32] of 8.0 KiB, from linear at model.h:6: Tensor hidden =", run.stdout)
        self.assertNotIn("from sigmoid", run.stdout)
        parsed = Page(page.read_text())
        self.assertIn("<b>one</b> & only", parsed.text)
        self.assertIn("fuses 2 operators", parsed.text)
        self.assertIn("rect", parsed.tags)
        self.assertFalse({"b", "script", "link"} & parsed.tags or {"src", "href"} & parsed.attributes)

    def test_explain_measures_plain_output_too(self):
        self.expect(adtool("explain", self.model, "--memory"), 0, "of 84 B, from sigmoid at model.h:7")

    def test_a_page_replaces_only_a_page(self):
        model = self.write("plain.h", "inline double f(double x) { return x * x; }\n")
        for _ in range(2):
            self.expect(adtool("explain", model, "--function", "f", "--html", self.folder / "page.html"), 0)
        self.expect(adtool("explain", model, "--function", "f", "--html", self.model), 1, "is not a page")
        self.assertEqual(self.model.read_text(), MODEL)
        self.expect(adtool("explain", model, "--device", "cpu"), 2, "need --memory")

    def test_an_edited_kernel_survives_a_sync_and_a_wrong_one_fails(self):
        out = self.folder / "out"
        self.expect(adtool("eject", self.model, "-o", out, "--optimize"), 0)
        source = out / "model.ad.cpp"
        text, count = re.subn(
            r"gated = opened \* hidden;", "gated = silu(hidden);", source.read_text(), count=1
        )
        self.assertEqual(count, 1)
        source.write_text(text)
        self.model.write_text(MODEL.replace("sum(gated)", "mean(gated)"))
        self.expect(adtool("sync", self.model, "-o", out), 0, "structural")
        self.assertIn("gated = silu(hidden);", source.read_text())
        self.assertIn("mean_backward", source.read_text())

        text, count = re.subn(r"\(1 - opened\)", "(1 + opened)", source.read_text())
        self.assertEqual(count, 1)
        source.write_text(text)
        self.expect(adtool("verify", self.model, "--impl", source), 1, "fused_gated_backward")

    def test_other_modes_are_refused(self):
        run = adtool("generate", self.model, "-o", self.folder / "out", "--optimize", "--mode", "forward")
        self.expect(run, 2, "--optimize")
        self.assertFalse((self.folder / "out").exists())


if __name__ == "__main__":
    unittest.main()
