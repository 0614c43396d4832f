// The bitwise and numeric verdicts, on tensors.
#include <ad/ad.h>

#include <cmath>
#include <vector>

#include "checked.h"

using ad::Tensor;
using checked::expect;
using checked::finding;
using Tensors = std::vector<Tensor>;
using OfTensors = checked::Function<Tensors, Tensor>;
using Term = std::function<Tensor(const Tensor& x, const Tensor& d_result)>;

namespace {

// A function of the first of two tensors, whose derivative adds `term`.
auto check(const std::function<Tensor(const Tensor&)>& f, const Term& term, const std::string& dtype = "",
           const ad::Shape& shape = {3, 5}, std::uint64_t seed = 0) {
  ad::manual_seed(seed);
  const auto vjp = [&](const Tensors& x, const Tensor& d_result, Tensors& d_x) {
    d_x.resize(2);
    accumulate(d_x[0], term(x[0], d_result));
    return f(x[0]);
  };
  return OfTensors::check(
      {ad::randn(shape, ad::kFloat32), ad::ones({2}, ad::kFloat32)},
      [&](const Tensors& x) { return f(x[0]); }, vjp, checked::verify::tensor_support(), {"", dtype}, seed);
}

Tensor triple(const Tensor& x) {
  return x * 3.0;
}

Tensor sigmoid_by_hand(const Tensor& x) {
  return 1.0 / (1.0 + exp(-x));
}

// Graphs cannot show this to be the slope: they do not know that exp(x / 2) squared is exp(x).
Term sigmoid_slope(double factor) {
  return [=](const Tensor& x, const Tensor& d) {
    const Tensor root = exp(0.5 * x) + exp(-0.5 * x);
    return factor * d / (root * root);
  };
}

}  // namespace

TEST_CASE("the tape's own arithmetic is bitwise, and an unused gradient is said to be empty") {
  const auto report = check(triple, [](const Tensor&, const Tensor& d) { return d * 3.0; });
  expect(report, "bitwise", "float32[3, 5]");
  CHECK_FALSE(finding(report, "d_x.0").empty);
  CHECK(finding(report, "d_x.1").empty);
}

TEST_CASE("another formula is numeric in every type, and one a few dozen roundings off is different") {
  const std::vector<std::pair<std::string, double>> types{
      {"float64", 0x1p-52}, {"float32", 0x1p-23}, {"float16", 0x1p-10}, {"bfloat16", 0x1p-7}};
  for (const auto& [dtype, epsilon] : types) {
    for (std::uint64_t seed = 0; seed < checked::seed_count(2, 10); ++seed) {
      expect(check(sigmoid_by_hand, sigmoid_slope(1), dtype, {7, 11}, seed), "numeric", dtype.c_str());
      expect(check(sigmoid_by_hand, sigmoid_slope(1 + 32 * epsilon), dtype, {7, 11}, seed), "different",
             "d_x.0");
    }
  }
}

TEST_CASE("a single number whose terms cancel is not called different for its rounding") {
  const auto weights = [](const Tensor& x) { return sin(ad::arange(500, x.options())); };
  const auto f = [&](const Tensor& x) { return tanh(x * weights(x) + 1.0); };
  const Term term = [&](const Tensor& x, const Tensor& d) {
    const Tensor y = f(x);
    return matmul(unsqueeze(d * (1.0 - y) * (1.0 + y), 0), weights(x));
  };
  const Term wrong = [&](const Tensor& x, const Tensor& d) { return term(x, d) + 2e-4; };
  for (std::uint64_t seed = 0; seed < checked::seed_count(20, 1200); ++seed) {
    const auto report = check(f, term, "", {1}, seed);
    INFO(checked::text(report));
    CHECK(report.verdict() <= checked::verify::Verdict::kNumeric);
    if (seed < 20) expect(check(f, wrong, "", {1}, seed), "different");
  }
}

TEST_CASE("a narrower type inside the model sets the tolerance") {
  const auto f = [](const Tensor& x) { return to(sigmoid_by_hand(to(x, ad::kBFloat16)), x.dtype()); };
  expect(check(f, sigmoid_slope(1)), "numeric");
  expect(check(f, sigmoid_slope(1.25)), "different");
}

TEST_CASE("a gradient that is missing, NaN, or of another shape or type") {
  expect(check(triple, [](const Tensor&, const Tensor&) { return Tensor(); }), "different",
         "is 0 and should be");
  expect(check(triple, [](const Tensor&, const Tensor& d) { return d * std::nan(""); }), "different",
         "is NaN");
  expect(check(triple, [](const Tensor&, const Tensor& d) { return flatten(d * 3.0); }), "different",
         "it is float32[15]");
  expect(check(triple, [](const Tensor&, const Tensor& d) { return to(d * 3.0, ad::kFloat64); }), "different",
         "it is float64[3, 5]");
}

TEST_CASE("NaN on both sides is undecided") {
  expect(check([](const Tensor& x) { return sqrt(x); },
               [](const Tensor& x, const Tensor& d) { return d / (2.0 * sqrt(x)); }),
         "undecided", "the reference itself gives NaN");
}

TEST_CASE("an adjoint that is overwritten") {
  const auto overwrites = [](const Tensors& x, const Tensor& d_result, Tensors& d_x) {
    d_x = {d_result * 3.0};
    return triple(x[0]);
  };
  expect(OfTensors::check(
             {ad::ones({2})}, [](const Tensors& x) { return triple(x[0]); }, overwrites,
             checked::verify::tensor_support()),
         "different", "adjoints that start non-zero");
}

TEST_CASE("agreeing with a cut tape is not enough") {
  const auto f = [](const Tensor& x) { return x * sum(x).item(); };
  const Term cut = [](const Tensor& x, const Tensor& d) { return d * sum(x).item(); };
  expect(check(f, cut), "different", "leaves the tape through 'item'");
  expect(check(f, [&](const Tensor& x, const Tensor& d) { return cut(x, d) + sum(d * x); }), "numeric",
         "by finite differences");
}

TEST_CASE("a value that only steers a branch leaves the verdict bitwise") {
  const auto factor = [](const Tensor& x) { return sum(x).item() > 0 ? 2.0 : 3.0; };
  expect(check([&](const Tensor& x) { return x * factor(x); },
               [&](const Tensor& x, const Tensor& d) { return d * factor(x); }),
         "bitwise", "also checked by finite differences");
}

TEST_CASE("a model that draws random numbers gets the same ones on both sides") {
  const auto f = [](const Tensor& x) { return x + ad::randn(x.shape()); };
  expect(check(f, [](const Tensor&, const Tensor& d) { return d; }), "bitwise");
}
