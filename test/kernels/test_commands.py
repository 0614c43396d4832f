"""adtool's commands on models with kernels. None of this needs a GPU."""

import re
import shutil
import tempfile
import unittest
from pathlib import Path

from harness import ROOT, adtool, require, run

HERE = Path(__file__).resolve().parent
SHAPES = ROOT / "samples/kernels/shapes.cu"
HAS_GPU = bool(shutil.which("nvidia-smi")) and run("nvidia-smi", "-L").returncode == 0
SQUARES = """#include <ad/annotations.h>

AD_DIFFERENTIABLE __global__ void squares(const float* x, float* y, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] = x[i] * x[i];
}

__global__ void sines_kernel(const float* x, float* y) {
  y[threadIdx.x] = sinf(x[threadIdx.x]);
}

AD_DIFFERENTIABLE void sines(const float* x, float* y) {
  sines_kernel<<<1, 32>>>(x, y);
}
"""


class Commands(unittest.TestCase):
    maxDiff = None

    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.model = self.folder / "model.cu"
        self.model.write_text(SQUARES)

    def test_refusals(self):
        lines = (HERE / "refused.cu").read_text().splitlines()
        marked = {
            n: line.split("// refused: ")[1] for n, line in enumerate(lines, 1) if "// refused: " in line
        }
        done = adtool("generate", HERE / "refused.cu", "-o", self.folder / "out")
        self.assertEqual(done.returncode, 1)
        self.assertEqual(
            {int(n) for n in re.findall(r"refused.cu:(\d+):\d+: error", done.stderr)}, set(marked)
        )
        for number, words in marked.items():
            said = "\n".join(re.findall(rf"refused.cu:{number}:\d+: (.*)", done.stderr))
            self.assertIn(words, said)
            self.assertIn("AD_RULE", said)
        self.assertFalse((self.folder / "out").exists())

    def test_each_add_is_the_cheapest_that_is_safe(self):
        require(adtool("generate", SHAPES, "-o", self.folder))
        text = (self.folder / "shapes.ad.cu").read_text()
        kernels = {
            found[1]: found[0]
            for found in re.finditer(r"void (\w+)_kernel_backward\(.*?^}", text, re.M | re.S)
        }
        ways = {
            name: set(re.findall(r"// (Plain|Atomic|Warp|Block|Gather)\b", code))
            for name, code in kernels.items()
        }
        for name in ("swiglu", "tree", "rotary", "scatter"):
            self.assertEqual(ways[name], {"Plain"}, name)
            self.assertNotIn("atomicAdd(&d_", kernels[name])
        self.assertEqual(ways["gather"], {"Atomic"})
        self.assertIn("Gather", ways["stencil"])
        self.assertIn("Warp", ways["layer_norm"])

    def test_a_marked_kernel_gets_a_backward_kernel_to_launch(self):
        require(adtool("generate", self.model, "-o", self.folder))
        header = " ".join((self.folder / "model.ad.h").read_text().split())
        self.assertRegex(
            header, r"__global__ .*void squares_backward\(const float\*[^)]* d_x, float\*[^)]* d_y\);"
        )

    def test_other_modes_are_refused(self):
        for options in (["--mode", "forward"], ["--mode", "hvp"], ["--optimize"]):
            done = adtool("generate", self.model, "-o", self.folder / "out", *options)
            self.assertEqual(done.returncode, 1, options)
            self.assertRegex(done.stderr, r"model.cu:\d+:\d+: error: .*kernel")

    def test_files_as_people_save_them(self):
        other = self.folder / "größer als"
        other.mkdir()
        (other / "model.cu").write_bytes(
            b"\xef\xbb\xbf" + SQUARES.replace("\n", "\r\n").replace("  ", "\t").encode()
        )
        for folder in (self.folder, other):
            require(adtool("generate", folder / "model.cu", "-o", folder))
        self.assertEqual((other / "model.ad.cu").read_text(), (self.folder / "model.ad.cu").read_text())

    def test_an_edit_survives_a_change_of_the_model(self):
        out = self.folder / "edited"
        require(adtool("eject", self.model, "-o", out))
        copy = out / "model.ad.cu"
        copy.write_text(copy.read_text().replace("std::cos(", "__cosf("))
        self.model.write_text(SQUARES.replace("x[i] * x[i]", "expf(x[i])"))
        done = adtool("sync", self.model, "-o", out)
        self.assertIn("__cosf(", copy.read_text(), done.stderr)
        self.assertIn("expf(x[i])", copy.read_text(), done.stderr)

    def test_verify_does_not_take_device_pointers(self):
        done = adtool("verify", self.model, "--function", "sines")
        self.assertNotEqual(done.returncode, 0)
        self.assertIn("'x' points to device memory", done.stderr)

    def test_verify(self):
        for model in (
            ROOT / "samples/kernels/gated.cuh",
            HERE / "on_host.cu",
            *[HERE / "unfused.cuh"] * HAS_GPU,
        ):
            with self.subTest(model.name):
                done = adtool("verify", model)
                self.assertEqual(done.returncode, 0 if HAS_GPU else 3, done.stdout + done.stderr)
                self.assertIn("verdict: numeric" if HAS_GPU else "there is no CUDA device", done.stdout)


if __name__ == "__main__":
    unittest.main()
