// The norm by which a gradient is clipped.
#pragma once

#include <span>

#include "ad/tensor.h"

namespace ad::detail {

// Of all their elements together, in float64, on CUDA if any is there. It waits for no device.
Tensor joint_norm(std::span<const Tensor> tensors);

}  // namespace ad::detail
