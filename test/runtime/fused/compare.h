// Checks a fused computation, with its gradients, against its plain form.
#pragma once

#include <ad/ad.h>
#include <doctest/doctest.h>

#include <array>
#include <functional>
#include <vector>

using Tensors = std::vector<ad::Tensor>;

inline constexpr std::array kRealTypes{ad::kFloat64, ad::kFloat32, ad::kBFloat16, ad::kFloat16};

// Makes the device that AD_TEST_DEVICE names the default, or ends the program as skipped if it is absent.
struct OnTestDevice {
  OnTestDevice();
};

using Plain = std::function<ad::Tensor(const Tensors& inputs)>;
using Fused = std::function<ad::Tensor(const Tensors& inputs, const ad::Tensor& seed, Tensors& adjoints)>;

// The truth is `plain` on the tape in float64. `fused` may be a few roundings further from it than twice what
// `plain` is in the inputs' own dtype. It runs into empty adjoints and into ones that hold values, and must
// leave its inputs and its seed alone.
void check_against_plain(const Tensors& inputs, const Plain& plain, const Fused& fused);
