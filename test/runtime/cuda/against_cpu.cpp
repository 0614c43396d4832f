#include "against_cpu.h"

#include <ad/tape.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <string>

using ad::Tensor;

namespace {

Tensor reference(const Tensor& x) {
  if (!x.defined()) return x;
  const Tensor on_cpu = to(x, ad::kCpu);
  return x.is_floating_point() ? to(on_cpu, ad::kFloat64) : on_cpu;
}

Tensors references(Tensors tensors) {
  for (Tensor& x : tensors) x = reference(x);
  return tensors;
}

Tensors gradients(Tensors inputs, const std::function<Tensor(const Tensors&)>& function, const Tensor& seed,
                  Tensors adjoints) {
  ad::Tape tape;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (inputs[i].is_floating_point()) tape.watch(inputs[i], adjoints[i]);
  }
  tape.backward(function(inputs), seed);
  return adjoints;
}

}  // namespace

Gpu::Gpu() {
  if (!is_available(ad::kCuda)) {
    std::puts("skipped: there is no GPU");
    std::exit(77);
  }
  set_default_device(ad::kCuda);
  ad::set_deterministic(true);
  ad::manual_seed(1);
}

double relative_error(const Tensor& actual, const Tensor& expected) {
  REQUIRE(actual.shape() == expected.shape());
  const Tensor a = reference(actual);
  const Tensor b = reference(expected);
  if (a.numel() == 0) return 0;
  if (!a.is_floating_point()) return equal(a, b) ? 0 : INFINITY;
  const Tensor finite = isfinite(b);
  const Tensor same = logical_or(a == b, logical_and(isnan(a), isnan(b)));
  const double difference = amax(where(same, 0.0, abs(a - b))).item();
  if (!std::isfinite(difference)) return INFINITY;
  return difference == 0 ? 0 : difference / amax(where(finite, abs(b), 0.0)).item();
}

double tolerance(ad::DType dtype) {
  if (dtype == ad::kBFloat16) return 4 * 0x1p-8;
  if (dtype == ad::kFloat16) return 4 * 0x1p-11;
  return dtype == ad::kFloat32 ? 2e-5 : 1e-12;
}

void check_against_cpu(const Tensors& inputs, const std::function<Tensor(const Tensors&)>& function) {
  std::string description;
  for (const Tensor& input : inputs) description += describe(input) + "; ";
  INFO(description);
  const double bound = tolerance(inputs[0].dtype());
  const Tensors wide_inputs = references(inputs);
  const Tensor result = function(inputs);
  CHECK(relative_error(result, function(wide_inputs)) <= bound);
  if (!result.is_floating_point()) return;

  const Tensor seed = 0.5 + rand_like(result) * sign(randn_like(result));
  const Tensors none(inputs.size());
  const Tensors expected = gradients(wide_inputs, function, reference(seed), none);
  const Tensors first = gradients(inputs, function, seed, none);
  const Tensors second = gradients(inputs, function, seed, none);
  const Tensors doubled = gradients(inputs, function, seed, first);
  for (std::size_t input = 0; input < inputs.size(); ++input) {
    CAPTURE(input);
    REQUIRE(first[input].defined() == expected[input].defined());
    if (!expected[input].defined()) continue;
    CHECK(relative_error(first[input], expected[input]) <= bound);
    if (ad::deterministic()) CHECK(relative_error(second[input], first[input]) == 0);
    CHECK(relative_error(doubled[input], 2 * expected[input]) <= bound);
  }
}

Tensor misaligned(const Tensor& x) {
  Tensor moved = view(slice(ad::empty({x.numel() + 1}, x.options()), 0, 1), x.shape());
  copy_(moved, x);
  return moved;
}
