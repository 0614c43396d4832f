// The tangent rule of every operator case against the tape.
#include <doctest/doctest.h>

#include <algorithm>
#include <string_view>

#include "operators.ad.h"
#include "variants.h"

using namespace ad;
using namespace op_cases;

namespace {

struct InFloat64 {
  InFloat64() { set_default_dtype(kFloat64); }
  InFloat64(const InFloat64&) = delete;
  InFloat64& operator=(const InFloat64&) = delete;
  ~InFloat64() { set_default_dtype(kFloat32); }
};

struct Trial {
  int which;
  Tensors x, direction;
  Tensor result;
};

// With a direction for each input alone, and for all of them.
void for_each_trial(const std::function<void(const Variant&, const Trial&)>& visit) {
  for_each_variant([&](const Variant& variant) {
    if (variant.is_large || variant.has_input("special") || variant.has_input("401")) return;
    INFO(variant.name());
    const auto* const found = std::ranges::find(kSources, std::string_view(variant.test->source));
    Trial trial{static_cast<int>(found - kSources), variant.inputs(), {}, {}};
    try {
      trial.result = variant.run(trial.x);
    } catch (const Error&) {
      return;  // a size of 0 or 1 that the operator refuses
    }
    if (!trial.result.is_floating_point()) return;
    Tensors all;
    int count = 0;
    for (std::size_t i = 0; i < all.size(); ++i) {
      if (!trial.x[i].defined() || !trial.x[i].is_floating_point()) continue;
      CAPTURE(i);
      trial.direction = {};
      trial.direction[i] = all[i] = with_layout(randn_like(trial.x[i]), variant.layout);
      visit(variant, trial);
      ++count;
    }
    trial.direction = all;
    if (count != 1) visit(variant, trial);
  });
}

double dot(const Tensor& a, const Tensor& b) {
  return a.defined() && b.defined() ? sum(to(a, kFloat64) * to(b, kFloat64)).item() : 0;
}

// Whether the case has a row that is all minus infinity, and so no finite result.
bool has_no_derivative(const Trial& trial) {
  return all(isfinite(trial.result)).item() == 0;
}

}  // namespace

TEST_CASE_FIXTURE(InFloat64, "each tangent is the transpose of the tape's adjoint") {
  int checked = 0;
  for_each_trial([&](const Variant& variant, const Trial& trial) {
    if (has_no_derivative(trial)) return;
    const auto& [a, b, c, d] = trial.x;
    const auto& [d_a, d_b, d_c, d_d] = trial.direction;
    Tensor tangent;
    CHECK(equal(run_case_jvp(trial.which, a, b, c, d, d_a, d_b, d_c, d_d, tangent), trial.result));
    if (tangent.defined()) {
      CHECK(tangent.shape() == trial.result.shape());
      CHECK(tangent.dtype() == trial.result.dtype());
    }
    const Tensor seed = variant.seed_for(trial.result);
    Tensors adjoints;
    variant.differentiate(trial.x, seed, adjoints);
    double expected = 0;
    for (std::size_t i = 0; i < adjoints.size(); ++i) expected += dot(adjoints[i], trial.direction[i]);
    // These round to 16 or 32 bits.
    const double epsilon = variant.has_input("float") ? 0.05 : 1e-10;
    CHECK(dot(tangent, seed) == doctest::Approx(expected).epsilon(epsilon));
    ++checked;
  });
  CHECK(checked > 3000);
}

TEST_CASE_FIXTURE(InFloat64, "each Hessian-vector product agrees with differences of the tape's gradient") {
  constexpr double kStep = 1e-6;
  int checked = 0;
  for_each_trial([&](const Variant& variant, const Trial& trial) {
    if (variant.has_input("ties") || variant.has_input("float") || has_no_derivative(trial)) return;
    const Tensor weight = variant.seed_for(trial.result);
    const auto gradient = [&](double step) {
      Tensors near = trial.x;
      for (std::size_t i = 0; i < near.size(); ++i) {
        if (trial.direction[i].defined()) near[i] = near[i] + step * trial.direction[i];
      }
      Tensors adjoints;
      variant.differentiate(near, 2 * weight * variant.run(near), adjoints);
      return adjoints;
    };
    const Tensors after = gradient(kStep);
    const Tensors before = gradient(-kStep);
    const auto& [a, b, c, d] = trial.x;
    const auto& [d_a, d_b, d_c, d_d] = trial.direction;
    Tensors product;
    energy_hvp(trial.which, a, b, c, d, weight, d_a, d_b, d_c, d_d, product[0], product[1], product[2],
               product[3]);
    for (std::size_t input = 0; input < product.size(); ++input) {
      if (!trial.x[input].defined() || !trial.x[input].is_floating_point()) continue;
      CAPTURE(input);
      const Tensor probe = randn_like(trial.x[input]);
      const double expected = (dot(after[input], probe) - dot(before[input], probe)) / (2 * kStep);
      CHECK(dot(product[input], probe) == doctest::Approx(expected).epsilon(1e-5));
      ++checked;
    }
  });
  CHECK(checked > 3000);
}
