// What the graphs add to the verdict on an example.
#include <ad/ad.h>

#include <cmath>

#include "../checked.h"
#include "verify/against_graphs.h"

using ad::Tensor;
using checked::expect;
using Term = std::function<Tensor(const Tensor& x, const Tensor& d_result)>;
using Body = std::function<Tensor(const Tensor& x)>;

namespace {

auto check(const Body& f, const Term& term, const std::string& dtype = "") {
  ad::manual_seed(0);
  const auto vjp = [&](const Tensor& x, const Tensor& d_result, Tensor& d_x) {
    accumulate(d_x, term(x, d_result));
    return f(x);
  };
  return checked::Function<Tensor, Tensor>::check(ad::randn({7, 5}, ad::kFloat32), f, vjp,
                                                  checked::verify::tensor_support(), {"", dtype});
}

Tensor squashed(const Tensor& x) {
  return sigmoid(x);
}

Tensor slope(const Tensor& x, const Tensor& d) {
  return d * sigmoid(x) - d * sigmoid(x) * sigmoid(x);
}

}  // namespace

TEST_CASE("other bits from an equal graph are structural") {
  expect(check(squashed, slope), "structural", "the graphs are equal, by normal forms");
}

TEST_CASE("a right graph that cannot be proved equal is numeric") {
  const auto report =
      check(squashed, [](const Tensor& x, const Tensor& d) { return d / square(exp(x / 2) + exp(-x / 2)); });
  expect(report, "numeric", "holds only for these values");
  CHECK_FALSE(report.proof);
}

TEST_CASE("a fault far below the rounding of bfloat16 is found, at its line and the reference's") {
  const int line = __LINE__;
  const Body f = [](const Tensor& x) { return x * 3.0; };
  const Term term = [](const Tensor&, const Tensor& d) { return d * 3.0001; };
  const auto report = check(f, term, "bfloat16");
  expect(report, "different", "without rounding");
  REQUIRE(report.divergence);
  CHECK(report.divergence->operation == "mul");
  CHECK(report.divergence->reference.at(0).line == line + 1);
  CHECK(report.divergence->implementation.at(0).line == line + 2);
  CHECK(report.divergence->implementation.at(0).file.ends_with("verdicts_test.cpp"));
}

TEST_CASE("a write through a pointer is undecided, even with the right bits") {
  const Body f = [](const Tensor& x) { return x * 3.0; };
  const auto by_hand = [](const std::function<float*(Tensor&)>& address, float factor) {
    return [=](const Tensor&, const Tensor& d) {
      Tensor term = clone(d);
      float* data = address(term);
      for (std::int64_t i = 0; i < term.numel(); ++i) data[i] *= factor;
      return term;
    };
  };
  const auto openly = [](Tensor& x) { return x.mutable_data<float>(); };
  const auto by_cast = [](Tensor& x) { return const_cast<float*>(x.data<float>()); };
  expect(check(f, by_hand(openly, 3)), "undecided", "AD_FUSION_OF");
  expect(check(f, by_hand(by_cast, 3)), "undecided", "AD_FUSION_OF");
  expect(check(f, by_hand(openly, 4)), "different");
}

TEST_CASE("a read through a pointer costs only the graphs") {
  const Term peeking = [](const Tensor& x, const Tensor& d) {
    return std::isfinite(*d.data<float>()) ? slope(x, d) : d;
  };
  expect(check(squashed, peeking), "numeric", "it reads a tensor through a pointer");
}

TEST_CASE("a branch on a value is followed, and the report says so") {
  const Term branching = [](const Tensor& x, const Tensor& d) {
    return amax(abs(x)).item() < 100 ? slope(x, d) : zeros_like(x);
  };
  expect(check(squashed, branching), "structural", "brings values to the host");
}

TEST_CASE("equal graphs do not excuse a narrower type") {
  const auto report = check(squashed, [](const Tensor& x, const Tensor& d) {
    return slope(x, to(to(d, ad::kBFloat16), d.dtype()));
  });
  expect(report, "different", "to rounds to bfloat16");
}

TEST_CASE("a proof counts only if each fusion in it was tested") {
  std::vector<checked::verify::ExampleReport> reports{check(squashed, slope), {}};
  reports[0].fusions = {"fast"};
  reports[1].function = "fast";
  require_tested_fusions(reports);
  expect(reports[0], "structural");
  reports[0].fusions.emplace_back("faster");
  require_tested_fusions(reports);
  expect(reports[0], "undecided", "faster, which no real run called");
}
