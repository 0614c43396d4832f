"""What `--impl` takes: some functions, code written from nothing, CUDA. And which branches went untaken."""

import json
import os
import unittest

from tool import Case, adtool, checks_of, verdicts_of

HAS_CUDA = os.environ.get("ADTOOL_CUDA") == "1"

MODEL = """\
#include <ad/annotations.h>
#include <cmath>
#include <tuple>
namespace m {
struct Point { double x, y; };
inline double wave(double t) { const double s = std::sin(t); return s * s; }
inline double rare(double t) { const double e = std::exp(t); return e * e; }
AD_DIFFERENTIABLE inline double f(const Point& p) {
  if (p.x > 100) return rare(p.y);
  return wave(p.x * p.y);
}
AD_EXAMPLE(f) auto f_example() { return std::tuple{Point{0.5, 1.5}}; }
AD_DIFFERENTIABLE inline double g(double x) { return x * x * x; }
AD_EXAMPLE(g) auto g_example() { return std::tuple{2.0}; }
}
"""

F_GRAD = """\
#include "model.h"
namespace m {
struct FSaved { double product; };
double f_forward(const Point& p, FSaved& saved) { return wave(saved.product = p.x * p.y); }
double f_grad(const Point& p, Point& d_p) {
  FSaved saved;
  const double result = f_forward(p, saved);
  d_p.x += p.y * std::sin(2 * saved.product);
  d_p.y += p.x * std::sin(2 * saved.product);
  return result;
}
}
"""

BRANCHES = """\
#pragma once
#include <ad/annotations.h>
#include <stdexcept>
#include <tuple>
#include <vector>
#include "detail/clip.h"
#define HALF(x) ((x) > 1e9 ? 0.0 : (x) / 2)
inline double never_called(double x) { return x > 0 ? x : -x; }
AD_DIFFERENTIABLE inline double f(const std::vector<double>& xs, const std::vector<double>& more, int mode) {
  if (xs.empty()) throw std::invalid_argument("empty");
  double sum = 0;
  for (double x : xs) if (x > 0) sum += clip(x) * x; else sum += HALF(x);
  for (double x : more) sum += x > 1 ? x : 1;
  for (int i = 0; i < mode - 5; ++i) sum *= 2;
  switch (mode) {
    case 0: case 1: sum *= 3; break;
    case 2: sum *= 4; break;
  }
  if (mode >= 0 &&
      mode < 9) sum *= sum;
  return sum;
}
AD_EXAMPLE(f) auto first() { return std::tuple{std::vector{1.0, -1.0}, std::vector<double>(), 0}; }
AD_EXAMPLE(f) auto second() { return std::tuple{std::vector{2.5}, std::vector<double>(), 1}; }
"""

CLIP = """\
#pragma once
constexpr double clip(double x) { return x > 2.5001 ? 2.5001 : x; }
static_assert(clip(1) == 1);
"""


# Nothing calls these, but they get hooks too, and must still compile.
AWKWARD = """\
#include <array>
#include <cassert>
#include <memory>
#include <optional>
struct Flags { unsigned on : 1; explicit operator bool() const { return on ? true : false; } };
enum class Side { kLeft, kRight };
template <int N> constexpr int halved() { if (N > 1) return N / 2; return N ? 1 : 0; }
static_assert(halved<4>() == 2);
inline int awkward(Flags flags, std::optional<int> maybe, std::unique_ptr<int> owner, Side side, int n) {
  std::array<int, halved<6>()> items{n?1:2, n > 0 ? n > 1 ? 2 : 1 : 0};
  if (flags) for (int item : items) if (item) ++n; else --n; else n = 0;
  if (int k = n; maybe && k) [[likely]] ++n;
  if (auto* raw = owner.get()) n += *raw;
  for (auto copy = items; int& item : copy) item = 0;
  for (int item : {1, 2})
#pragma GCC unroll 2
    for (int i = 0; i < item; ++i) ++n;
#pragma omp parallel for reduction(+ : n)
  for (int i = 0; i < 4; ++i) n += i ? 1 : 2;
  while (n --> 0) do { if (n & 1) continue; } while (false);
  switch (side) { case Side::kLeft:n?++n:--n; [[fallthrough]]; default: int unused; }
  switch (n) case 1: ++n;
  assert(n ? true : true);
  (n ? items[0] : items[1]) = [&](auto x) { return(x)?x:n; }(n);
  if (n
#ifdef NDEBUG
      && owner
#endif
      ) return 1;
  return n ?: 3;
}
"""


def notes_of(run):
    return " ".join(note for check in checks_of(run).values() for note in check["notes"])


class SomeFunctions(Case):
    def setUp(self):
        super().setUp()
        self.model = self.write("model.h", MODEL)

    def verify(self, text, *options, name="mine.cpp"):
        return adtool("verify", self.model, "--impl", self.write(name, text), "--json", *options)

    @staticmethod
    def backward(name, body):
        return (
            f'#include "model.ad.h"\nnamespace m {{\n'
            f"void {name}_backward(double t, {name.title()}Saved saved, "
            f"double d_result, double& d_t) {{ d_t += {body} * d_result; }}\n}}\n"
        )

    def test_one_inner_function_is_what_gets_checked(self):
        run = self.verify(self.backward("wave", "std::sin(2 * t)"))
        self.expect(run, 0)
        self.assertIn("--impl gives wave_backward", notes_of(run))
        run = self.verify(self.backward("wave", "std::sin(t)"))
        self.assertEqual(
            {name: check["verdict"] for name, check in checks_of(run).items()},
            {"m::f": "different", "m::g": "numeric"},
        )

    def test_a_function_that_never_runs_is_no_pass(self):
        text = self.backward("rare", "0").replace("double t, ", "")
        self.expect(self.verify(text), 3, "no example ran its definition")

    def test_a_file_that_replaces_nothing_is_refused(self):
        right = self.backward("wave", "0")
        self.expect(self.verify(right.replace("double t", "float t")), 1, "there is 'm::wave_backward(double")
        self.expect(self.verify(right.replace("wave_backward", "wvae_backward")), 1, "mine.cpp:3")
        self.expect(self.verify("int unrelated() { return 1; }\n"), 1, "replaces none")
        self.expect(self.verify(right, "--function", "g"), 1, "replaces none")

    def test_from_nothing_with_only_a_gradient_and_its_own_saved_struct(self):
        self.expect(self.verify(F_GRAD), 1, "neither m::g_vjp nor m::g_grad")
        run = self.verify(F_GRAD, "--function", "f")
        self.expect(run, 0)
        self.assertEqual(list(checks_of(run)), ["m::f"])
        self.assertIn("not checked: m::f_vjp", notes_of(run))
        self.assertIn("unchecked: m::g", notes_of(run))
        run = self.verify(F_GRAD.replace("d_p.y +=", "d_p.y ="), "--function", "f")
        self.assertEqual(
            verdicts_of(checks_of(run)["m::f"]),
            {"result": "bitwise", "d_p.x": "numeric", "d_p.y": "different"},
        )

    def test_a_function_whose_saved_struct_has_a_stack(self):
        self.write("model.h", MODEL.replace("return x * x * x;", "while (x < 9) x *= x;\n return x;"))
        text = """\
#include "model.ad.h"
double m::g_grad(double x, double& d_x) {
  GSaved saved;
  const double result = g_forward(x, saved);
  g_backward(x, std::move(saved), SEED, d_x);
  return result;
}
"""
        self.expect(self.verify(text, "--", "-DSEED=2"), 1, "--impl gives g_grad;")

    def test_several_headers(self):
        self.write("parts/slope.h", "inline double slope(double x) { return x > 0 ? 3 * x * x : 0; }\n")
        text = (
            '#include "slope.h"\nnamespace m {\ninline double g_vjp(double x, double d_result, double& d_x) '
            "{ d_x += slope(x) * d_result; return x * x * x; }\n}\n"
        )
        run = self.verify(text, "--impl", self.folder / "parts/slope.h", "--function", "g", name="mine.h")
        self.expect(run, 0, "not checked: m::g_forward, m::g_grad")
        self.expect(run, 0, "'x > 0' is never false")

    @unittest.skipUnless(HAS_CUDA, "needs nvcc")
    def test_a_cuda_source(self):
        header = self.write(
            "slope.cuh",
            "__host__ __device__ inline double slope(double x) { return x > 0 ? SCALE * x * x : 0; }\n",
        )
        text = """\
#include "slope.cuh"
__global__ void slopes(double* x) { x[threadIdx.x] = slope(x[threadIdx.x]); }
namespace m {
double g_grad(double x, double& d_x) {
  if (x > 1e9) slopes<<<1, 1>>>(nullptr);
  d_x += slope(x);
  return x * x * x;
}
}
"""
        run = self.verify(text, "--impl", header, "--function", "g", "--", "-DSCALE=(1, 3)", name="mine.cu")
        self.expect(run, 0, "'x > 1e9' is never true")


class UntakenBranches(Case):
    def test_they_are_listed_with_their_lines(self):
        model = self.write("model.h", "")
        model.write_bytes(b"\xef\xbb\xbf" + (BRANCHES + AWKWARD).replace("\n", "\r\n").encode())
        clip = self.write("detail/clip.h", CLIP)
        run = adtool("verify", model, "--json", "--", "-fopenmp-simd")
        self.expect(run, 0)
        self.assertEqual(
            [(each["file"], each["line"], each["reason"]) for each in json.loads(run.stdout)["untaken"]],
            [
                (str(clip), 2, "'x > 2.5001' is never true"),
                (str(model), 13, "the loop on 'more' never runs"),
                (str(model), 14, "the loop on 'i < mode - 5' never runs"),
                (str(model), 17, "'case 2:' is never reached"),
                (str(model), 19, "'mode >= 0 && mode < 9' is never false"),
            ],
        )

    def test_in_a_header_of_a_model_that_is_a_source_file(self):
        self.write("detail/clip.h", CLIP)
        text = """\
#include <ad/annotations.h>
#include <tuple>
#include "detail/clip.h"
AD_DIFFERENTIABLE double f(double x) { return x * clip(x); }
AD_EXAMPLE(f) auto example() { return std::tuple{1.0}; }
"""
        self.expect(
            adtool("verify", self.write("model.cpp", text)), 0, "clip.h:2: 'x > 2.5001' is never true"
        )


if __name__ == "__main__":
    unittest.main()
