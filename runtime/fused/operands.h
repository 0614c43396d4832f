// When the operators of ad/fused.h use a backend's fused kernels, and otherwise their plain forms.
#pragma once

#include <cstddef>

#include "ad/tensor.h"
#include "backend/backend.h"

namespace ad::detail {

// The most logits that linear_cross_entropy holds at a time. Tests lower it.
inline std::size_t logit_slice_bytes = std::size_t{200} << 20;

// The kernels for linear(x, weight, bias), or null if there are none, a tape follows an operand, or the plain
// operator would throw.
inline FusedKernels* kernels_for_linear(const Tensor& x, const Tensor& weight, const Tensor& bias) {
  const auto fits = [&](const Tensor& operand) {
    return operand.defined() && !MarkAccess::of(operand) && operand.dtype() == x.dtype() &&
           operand.device() == x.device() && operand.numel() > 0;
  };
  if (!fits(x) || !fits(weight) || !x.is_floating_point() || x.dim() == 0 || weight.dim() != 2 ||
      x.size(-1) != weight.size(1) ||
      (bias.defined() && (!fits(bias) || bias.shape() != Shape(weight.size(0)))))
    return nullptr;
  return backend_of(x.device()).fused_kernels();
}

}  // namespace ad::detail
