// Copies of a tensor in another dtype, on another device or in another layout.
#pragma once

#include "ad/ops/accumulate.h"
#include "ad/tensor.h"

namespace ad {

// `to` and `contiguous` share the operand's storage when there is nothing to change.
Tensor to(const Tensor& x, DType dtype);
AD_RULE(to) void to_dtype_backward(const Spec& x, DType dtype, const Tensor& d_result, Tensor& d_x);

Tensor to(const Tensor& input, Device device);
AD_RULE(to) void to_device_backward(const Spec& input, const Tensor& d_result, Tensor& d_input);

Tensor contiguous(const Tensor& x);
AD_RULE(contiguous) void contiguous_backward(const Tensor& d_result, Tensor& d_x);

// A contiguous copy with storage of its own.
Tensor clone(const Tensor& x);
AD_RULE(clone) void clone_backward(const Tensor& d_result, Tensor& d_x);

// The same values, through which no derivative flows.
AD_CONST Tensor detach(const Tensor& x);

// Overwrites the storage of `destination`, which all its copies and views see. `source` is broadcast,
// converted and moved to the device as needed.
AD_DETAIL_IN_PLACE void copy_(Tensor& destination, const Tensor& source);

}  // namespace ad
