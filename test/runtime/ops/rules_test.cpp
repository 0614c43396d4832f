// Every case's rule against finite differences, and against itself under other adjoints and owners.
#include <doctest/doctest.h>

#include <algorithm>
#include <cstring>

#include "variants.h"

using namespace ad;
using namespace op_cases;

namespace {

struct InFloat64 {
  InFloat64() {
    use_test_device();
    set_default_dtype(kFloat64);
  }
  InFloat64(const InFloat64&) = delete;
  InFloat64& operator=(const InFloat64&) = delete;
  ~InFloat64() { set_default_dtype(kFloat32); }
};

// Empty where the variant's sizes are refused, which the comparison with PyTorch checks.
Tensor result_of(const Variant& variant, const Tensors& inputs) {
  try {
    Tensor result = variant.run(inputs);
    synchronize();
    return result;
  } catch (const Error&) {
    const bool has_odd_size =
        std::ranges::any_of(variant.sizes, [](auto entry) { return entry.second <= 1; });
    if (!has_odd_size) throw;
    return {};
  }
}

bool has_same_bits(const Tensor& a, const Tensor& b) {
  if (!a.defined() || !b.defined()) return a.defined() == b.defined();
  const std::vector<double> left = to_vector(a);
  const std::vector<double> right = to_vector(b);
  return a.shape() == b.shape() &&
         (left.empty() || std::memcmp(left.data(), right.data(), 8 * left.size()) == 0);
}

double finite_sum(const Tensor& x) {
  return sum(where(isfinite(x), x, 0)).item();
}

}  // namespace

TEST_CASE_FIXTURE(InFloat64, "each rule agrees with finite differences") {
  constexpr double kStep = 1e-6;
  int checked = 0;
  for_each_variant([&](const Variant& variant) {
    // These have points without a derivative, or too few digits.
    if (variant.is_large || variant.has_input("ties") || variant.has_input("special") ||
        variant.has_input("float"))
      return;
    INFO(variant.name());
    const Tensors inputs = variant.inputs();
    const Tensor result = result_of(variant, inputs);
    if (!result.defined() || !result.is_floating_point() || result.numel() > 10000) return;
    const Tensor seed = variant.seed_for(result);
    Tensors adjoints;
    variant.differentiate(inputs, seed, adjoints);
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      if (!inputs[i].defined() || !inputs[i].is_floating_point()) continue;
      const Tensor direction = randn_like(inputs[i]);
      const auto moved = [&](double step) {
        Tensors near = inputs;
        near[i] = inputs[i] + step * direction;
        return variant.run(near);
      };
      const double expected = finite_sum((moved(kStep) - moved(-kStep)) * seed) / (2 * kStep);
      const double actual = adjoints[i].defined() ? finite_sum(adjoints[i] * direction) : 0;
      CAPTURE(i);
      CHECK(actual == doctest::Approx(expected).epsilon(1e-6));
      ++checked;
    }
  });
  CHECK(checked > 2000);
}

TEST_CASE_FIXTURE(InFloat64, "each rule adds into an adjoint, with the same bits whoever else holds it") {
  for_each_variant([](const Variant& variant) {
    if (variant.has_input("float") || (variant.is_large && variant.layout != Layout::kContiguous)) return;
    INFO(variant.name());
    const Tensors inputs = variant.inputs();
    const Tensor result = result_of(variant, inputs);
    if (!result.defined() || !result.is_floating_point()) return;
    const Tensor seed = variant.seed_for(result);
    const Tensor seed_before = clone(seed);
    Tensors gradients;
    variant.differentiate(inputs, seed, gradients);

    for (const Layout layout : {Layout::kContiguous, Layout::kReversed, Layout::kStepped}) {
      if (variant.is_large && layout != Layout::kContiguous) continue;
      Tensors start;
      Tensors owned;
      Tensors shared;
      for (std::size_t i = 0; i < inputs.size(); ++i) {
        if (!gradients[i].defined()) continue;
        start[i] = randn_like(inputs[i]);
        owned[i] = with_layout(start[i], layout);
        shared[i] = with_layout(start[i], layout);
      }
      const Tensors other_handles = shared;
      variant.differentiate(inputs, seed, owned);
      variant.differentiate(inputs, seed, shared);
      for (std::size_t i = 0; i < inputs.size(); ++i) {
        if (!gradients[i].defined()) continue;
        CAPTURE(i);
        const Tensor expected = start[i] + gradients[i];
        CHECK(allclose(masked_fill(owned[i], isnan(owned[i]), 1e9),
                       masked_fill(expected, isnan(expected), 1e9), 1e-11, 1e-11));
        CHECK(has_same_bits(owned[i], shared[i]));
        CHECK(owned[i].strides() == shared[i].strides());
        CHECK(has_same_bits(other_handles[i], start[i]));
      }
    }

    CHECK(has_same_bits(seed, seed_before));
    const Tensors inputs_before = variant.inputs();
    for (std::size_t i = 0; i < inputs.size(); ++i) CHECK(has_same_bits(inputs[i], inputs_before[i]));
  });
}
