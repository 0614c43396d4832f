"""How `adtool verify` finds the functions marked AD_FUSION_OF, and which it refuses."""

import json
import os
import unittest

from tool import Case, adtool, verdicts_of

HAS_CUDA = os.environ.get("ADTOOL_CUDA") == "1"

MODEL = """\
#pragma once
#include <ad/ad.h>
using ad::Tensor;
inline Tensor blend(const Tensor& x, const Tensor& y) { return x * y + x; }
inline Tensor blend(const Tensor& x) { return x * x; }
AD_FUSION_OF(blend) inline Tensor fast_blend(const Tensor& x) { return square(x); }
AD_DIFFERENTIABLE inline Tensor f(const Tensor& x, const Tensor& y) { return sum(blend(fast_blend(x), y)); }
AD_EXAMPLE(f) auto f_example() { return std::tuple{ad::randn({3, 5}), ad::randn({3, 5})}; }
"""

KERNELS = """\
#pragma once
#include "../model.h"
namespace kernels {
template <int Step, class T>
AD_FUSION_OF(blend) T stepped(const T& x, const T& y) { return x * (y + Step); }
AD_FUSION_OF(blend) void slopes(const Tensor&, const Tensor&, const Tensor&, Tensor&, Tensor&);
}
"""

KERNELS_SOURCE = """\
#include "kernels.h"
void kernels::slopes(const Tensor& d_result, const Tensor& y, const Tensor& x, Tensor& d_x, Tensor& d_y) {
  ad::accumulate(d_x, d_result * (y + 1));
  ad::accumulate(d_y, d_result * x);
}
"""

IMPLEMENTATION = """\
#include "kernels/kernels.h"
Tensor f_vjp(const Tensor& x, const Tensor& y, const Tensor& d_result, Tensor& d_x, Tensor& d_y) {
  const Tensor squared = fast_blend(x);
  Tensor d_squared;
  kernels::slopes(expand(d_result, x.shape()), y, squared, d_squared, d_y);
  ad::accumulate(d_x, 2 * x * d_squared);
  return sum(kernels::stepped<1>(squared, y));
}
"""

BAD_MARKS = {
    "AD_FUSION_OF(blnd) Tensor a(const Tensor& x) { return x; }": "no other function named 'blnd'",
    "AD_FUSION_OF(blend) Tensor b(const Tensor& x, const char* y) { return x; }": "fit neither 'blend'",
    "AD_FUSION_OF(blend) Tensor c(const Tensor& x, const Tensor&) { return x; }": "parameter 2 needs a name",
    "AD_FUSION_OF(blend) auto d(const Tensor& x) { return x; }": "return type is deduced",
    "AD_FUSION_OF(blend) void e(const Tensor& d_result, Tensor& d_x) {}": "fit neither 'blend'",
    "struct S { AD_FUSION_OF(blend) Tensor g(const Tensor& x) { return x; } };": "member function",
}


class Marks(Case):
    def setUp(self):
        super().setUp()
        self.model = self.write("model.h", MODEL)

    def verify(self, kernels, *options):
        self.write("kernels/kernels.h", KERNELS)
        source = self.write("mine.cpp", IMPLEMENTATION)
        return adtool("verify", self.model, "--impl", source, "--impl", kernels, "--json", *options)

    def test_overloads_templates_and_derivatives_are_each_tested(self):
        run = self.verify(self.write("kernels/kernels.cpp", KERNELS_SOURCE))
        self.expect(run, 0)
        fusions = {check["function"] for check in json.loads(run.stdout)["checks"] if "fusion_of" in check}
        self.assertEqual(fusions, {"fast_blend", "kernels::stepped<Step, T>", "kernels::slopes"})

    @unittest.skipUnless(HAS_CUDA, "needs nvcc")
    def test_cuda_is_checked_for_its_structure_without_a_gpu(self):
        kernel = "__global__ void kernel(float* x) { x[threadIdx.x] = 0; }\n"
        text = kernel + KERNELS_SOURCE.replace("{\n", "{\n  kernel<<<1, 1>>>(d_x.mutable_data<float>());\n")
        run = self.verify(self.write("kernels/kernels.cu", text), "--structural", "--device", "cuda")
        [check] = [check for check in json.loads(run.stdout)["checks"] if check["function"] == "f"]
        self.assertEqual(set(verdicts_of(check).values()), {"structural"}, run.stdout)
        self.expect(run, 3, "does not run them")

    def test_generate_takes_a_model_with_the_mark(self):
        self.expect(adtool("generate", self.model, "-o", self.folder / "out"), 0)

    def test_bad_marks_are_refused_at_their_lines(self):
        run = self.verify(self.write("kernels/kernels.cpp", KERNELS_SOURCE + "\n".join(BAD_MARKS)))
        self.expect(run, 1, "AD_FUSION_OF")
        for line, words in enumerate(BAD_MARKS.values(), KERNELS_SOURCE.count("\n") + 1):
            self.assertRegex(run.stderr, rf"kernels.cpp:{line}:\d+: error: .*{words}")
        self.assertIn("must take the reference's 'x' too", run.stderr)

    def test_a_definition_that_does_not_see_its_mark_is_refused(self):
        text = KERNELS_SOURCE.replace('"kernels.h"', '"model.h"').replace(
            "void kernels::", "namespace kernels { void "
        )
        run = self.verify(self.write("kernels/kernels.cpp", text + "}\n"))
        self.expect(run, 1)
        self.assertRegex(run.stderr, r"kernels.h:6:\d+: error: .*both its mark and its definition")

    @unittest.skipUnless(HAS_CUDA, "needs nvcc")
    def test_a_mark_on_a_kernel_is_refused(self):
        text = KERNELS_SOURCE + "AD_FUSION_OF(blend) __global__ void kernel(float* x) {}\n"
        run = self.verify(self.write("kernels/kernels.cu", text))
        self.expect(run, 1)
        self.assertRegex(run.stderr, r"kernels.cu:6:\d+: error: .*runs on the device")


if __name__ == "__main__":
    unittest.main()
