"""The whole loop on GPT-2: eject, swap in a fused kernel, add to a layer, sync, build and verify."""

import os
import unittest
from pathlib import Path

from project import ADTOOL, HERE, ROOT, Project

SOURCE = "ad/gpt2.ad.cpp"


class Story(Project):
    model = "gpt2.h"
    prefix = "édit test "  # CMake allows no # in an output's path

    def setUp(self):
        super().setUp()
        self.write("gpt2.h", (ROOT / "samples/gpt2/gpt2.h").read_text())
        for file in (HERE / "story").iterdir():
            self.write(file.name.removesuffix(".in"), file.read_text())

    def build(self, fails=False):
        output = self.call(os.environ.get("CMAKE", "cmake"), "--build", "build", status=None)
        self.assertEqual(self.status != 0, fails, output)
        return output

    def test_the_edit_stays_and_the_new_gradient_is_right(self):
        self.adtool("eject", "--impl", "gelu_slope.cpp")
        self.replace(SOURCE, '#include "gpt2.ad.h"\n', '#include "gpt2.ad.h"\n\n#include "../gelu_slope.h"\n')
        self.replace(
            SOURCE,
            "gelu_backward(ad::take(saved.hidden), ad::Gelu::kTanh, ad::take(d_activated), d_hidden);",
            "d_hidden = times_gelu_slope(ad::take(saved.hidden), ad::take(d_activated));",
        )
        prefix = Path(ADTOOL).parent.parent
        self.call(os.environ.get("CMAKE", "cmake"), "-B", "build", f"-DCMAKE_PREFIX_PATH={prefix}")
        self.build()

        # A learned gain on the MLP's activations, in the very function that was edited.
        self.replace("gpt2.h", "  Affine c_fc, c_proj;\n", "  Affine c_fc, c_proj;\n  Tensor gain;\n")
        self.replace(
            "gpt2.h",
            "  return linear(activated,",
            "  Tensor scaled = activated * w.gain;\n  return linear(scaled,",
        )
        self.replace("gpt2.h", "dense(4 * width, width)}", "dense(4 * width, width), 1 + noise({4 * width})}")
        output = self.build(fails=True)
        self.assertIn("'mlp_backward' is edited, and is stale", output)
        self.assertIn("adtool sync", output)

        report = self.adtool("sync")
        self.assertRegex(report, r"d_w.h.1.mlp.gain +float32\[256\] +(bitwise|structural)")
        self.assertIn("verdict: structural", report)
        self.assertIn("d_hidden = times_gelu_slope(", self.read(SOURCE))
        self.build()
        gradient, slope = map(float, self.call("build/gain").split())
        self.assertGreater(abs(slope), 1e-4)
        self.assertAlmostEqual(gradient, slope, delta=1e-6 * abs(slope))
        self.assertIn("100% tests passed", self.call("ctest", "--test-dir", "build", "--no-tests=error"))


if __name__ == "__main__":
    unittest.main()
