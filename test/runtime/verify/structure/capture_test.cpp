// A proof is only as good as the capture, so each operator's graph has to give the numbers that its kernels
// do.
#include "verify/structure/capture.h"

#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>

#include "ops/variants.h"
#include "verify/structure/evaluation.h"

using namespace ad;
using namespace ad::detail::verify::structure;
using op_cases::Tensors;
using op_cases::Variant;

namespace {

using Numbers = std::vector<double>;

// The result, and then the four gradients. Those that are empty have no numbers.
std::vector<Numbers> run(const Variant& variant, const Tensors& inputs, const Tensor& seed,
                         const std::function<Numbers(const Tensor&)>& read) {
  std::vector<Numbers> all{read(variant.run(inputs))};
  Tensors adjoints;
  if (seed.defined()) variant.differentiate(inputs, seed, adjoints);
  for (const Tensor& adjoint : adjoints) all.push_back(adjoint.defined() ? read(adjoint) : Numbers());
  return all;
}

std::vector<Numbers> run_captured(const Variant& variant, const Tensors& inputs, const Tensor& seed) {
  std::vector<Numbers> values;
  for (const Tensor& x : {inputs[0], inputs[1], inputs[2], inputs[3], seed}) {
    values.push_back(x.defined() ? to_vector(x) : Numbers());
  }
  Graph graph;
  Capture capture(graph, true);
  const auto symbolic = [&](const Tensor& x, std::size_t index) {
    if (!x.defined()) return Tensor();
    return capture.symbolic(x, std::to_string(index), [&values, index](Count i) { return values[index][i]; });
  };
  Tensors symbols;
  for (std::size_t i = 0; i < symbols.size(); ++i) symbols[i] = symbolic(inputs[i], i);
  return run(variant, symbols, symbolic(seed, 4), [&](const Tensor& x) {
    const Id array = capture.values_of(x);
    return x.numel() == 0 ? Numbers() : Evaluation<double>(graph)[array];
  });
}

}  // namespace

TEST_CASE("each operator and each rule is captured as what it computes") {
  set_default_dtype(kFloat64);
  int checked = 0;
  int out_of_reach = 0;
  op_cases::for_each_variant([&](const Variant& variant) {
    // A graph knows neither rounding nor NaN.
    if (variant.is_large || variant.has_input("special") || variant.has_input("float")) return;
    INFO(variant.name());
    const Tensors inputs = variant.inputs();
    Tensor seed;
    std::vector<Numbers> expected;
    try {
      manual_seed(1);
      const Tensor result = variant.run(inputs);
      if (result.is_floating_point() && result.dtype() != kFloat64) return;
      seed = variant.seed_for(result);
      manual_seed(1);
      expected = run(variant, inputs, seed, to_vector<double>);
    } catch (const Error&) {
      return;
    }
    std::vector<Numbers> actual;
    try {
      manual_seed(1);
      actual = run_captured(variant, inputs, seed);
    } catch (const OutOfReach&) {
      ++out_of_reach;
      return;
    }
    ++checked;
    for (std::size_t i = 0; i < expected.size(); ++i) {
      REQUIRE(actual[i].size() == expected[i].size());
      const auto [wanted, given] = std::ranges::mismatch(expected[i], actual[i], [](double a, double b) {
        return a == b || std::isnan(a) || std::abs(a - b) <= 1e-9 * (1 + std::abs(a));
      });
      if (wanted != expected[i].end()) FAIL_CHECK("array " << i << " has " << *given << " for " << *wanted);
    }
  });
  set_default_dtype(kFloat32);
  CHECK(checked > 1000);
  CHECK(out_of_reach < checked / 50);
}
