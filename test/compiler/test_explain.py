"""adtool explain names each choice at its line, with its reason."""

import tempfile
import unittest
from pathlib import Path

from harness import adtool, require

MODEL = """#include <ad/annotations.h>
#include <cmath>
AD_CHECKPOINT inline double bend(double v) { return std::exp(v); }
AD_DIFFERENTIABLE inline double product(const double* x, int n) {
  double p = 1;
  for (int i = 0; i < n; ++i) {
    const double shifted = x[i] + 1;
    p *= shifted * std::tanh(x[i]);
  }
  return bend(p);
}
AD_DIFFERENTIABLE inline double total(const double* x, int n) {
  double sum = 0;
  for (int i = 0; i < n; ++i) sum += std::exp(x[i]);
  return sum;
}
"""


class Explain(unittest.TestCase):
    def explain(self, text):
        with tempfile.TemporaryDirectory() as folder:
            (Path(folder) / "model.h").write_text(text)
            done = adtool("explain", "model.h", cwd=folder)
            self.assertEqual([file.name for file in Path(folder).iterdir()], ["model.h"])
        return done

    def test_lists_the_choices(self):
        said = require(self.explain(MODEL))
        each = "(8 bytes for each iteration at model.h:6)"
        for line in [
            "product_backward, for 'product' at model.h:4",
            "model.h:7: recomputes 'shifted': it is cheap",
            f"model.h:8: saves 'p' {each}: it is overwritten at model.h:8",
            f"model.h:8: saves 'std::tanh(x[i])' {each}: it is costly to compute",
            "model.h:10: checkpoints 'bend'",
            "model.h:14: fuses the loop: each iteration is reversed as soon as it has run\n  saves nothing",
        ]:
            self.assertIn(line, said)

    def test_refuses_what_generate_refuses(self):
        done = self.explain(MODEL.replace("{ return std::exp(v); }", ";").replace("AD_CHECKPOINT inline", ""))
        self.assertEqual((done.returncode, done.stdout), (1, ""))
        self.assertIn("its body is not visible", done.stderr)


if __name__ == "__main__":
    unittest.main()
