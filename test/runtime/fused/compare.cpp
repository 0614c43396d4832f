#include "compare.h"

#include <ad/tape.h>

#include <cstdio>
#include <cstdlib>
#include <string_view>

using ad::Tensor;

namespace {

Tensor precise(const Tensor& x) {
  return x.defined() && x.is_floating_point() ? to(x, ad::kFloat64) : x;
}

Tensors each_of(Tensors tensors, Tensor (*change)(const Tensor&)) {
  for (Tensor& x : tensors) x = x.defined() ? change(x) : x;
  return tensors;
}

// The adjoints, and then the result.
Tensors on_tape(Tensors inputs, const Plain& plain, const Tensor& seed) {
  Tensors adjoints(inputs.size());
  ad::Tape tape;
  tape.watch(inputs, adjoints);
  const Tensor result = plain(inputs);
  tape.backward(result, to(seed, result.dtype()));
  adjoints.push_back(result);
  return adjoints;
}

double largest(const Tensor& x) {
  return x.numel() == 0 ? 0 : amax(abs(precise(x))).item();
}

double unit_of(ad::DType dtype) {
  if (dtype == ad::kFloat64) return 0x1p-48;
  if (dtype == ad::kFloat32) return 0x1p-20;
  return dtype == ad::kFloat16 ? 0x1p-10 : 0x1p-7;
}

void check_one(const Tensor& actual, const Tensor& start, const Tensor& rounded, const Tensor& truth,
               double unit) {
  if (!truth.defined()) {
    CHECK(actual.defined() == start.defined());
    return;
  }
  REQUIRE(actual.defined());
  REQUIRE(actual.shape() == truth.shape());
  REQUIRE(actual.dtype() == rounded.dtype());
  const Tensor expected = start.defined() ? truth + precise(start) : truth;
  const double allowed =
      2 * largest(precise(rounded) - truth) + 2 * unit * (largest(expected) + largest(truth));
  CHECK(largest(precise(actual) - expected) <= allowed);
}

}  // namespace

OnTestDevice::OnTestDevice() {
  const char* name = std::getenv("AD_TEST_DEVICE");
  const ad::Device device = name != nullptr && std::string_view(name) == "cuda" ? ad::kCuda : ad::kCpu;
  if (!is_available(device)) {
    std::puts("skipped: there is no GPU");
    std::exit(77);
  }
  set_default_device(device);
  ad::manual_seed(1);
}

void check_against_plain(const Tensors& inputs, const Plain& plain, const Fused& fused) {
  const Tensor seed = randn_like(plain(inputs));
  const Tensors truth = on_tape(each_of(inputs, precise), plain, seed);
  const Tensors rounded = on_tape(inputs, plain, seed);
  const Tensors copies = each_of(inputs, ad::clone);
  for (const bool starts_empty : {true, false}) {
    Tensors start(truth.size());
    for (std::size_t i = 0; i < inputs.size() && !starts_empty; ++i) {
      if (inputs[i].defined() && inputs[i].is_floating_point())
        start[i] = ad::randn(inputs[i].shape(), inputs[i].options());
    }
    Tensors actual = each_of(start, ad::clone);
    const Tensor given_seed = clone(seed);
    const Tensor result = fused(inputs, given_seed, actual);
    actual.back() = result;
    CHECK(equal(given_seed, seed));
    for (std::size_t i = 0; i < actual.size(); ++i) {
      INFO("adjoint or result ", i, ", starts empty: ", starts_empty);
      check_one(actual[i], start[i], rounded[i], truth[i], unit_of(inputs[0].dtype()));
      if (i < inputs.size() && inputs[i].defined()) CHECK(equal(inputs[i], copies[i]));
    }
  }
}
