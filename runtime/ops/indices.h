// Tensors of indices, in the form that kernels take.
#pragma once

#include "ops/map.h"
#include "tensor/errors.h"

namespace ad::detail {

// Contiguous and int64.
inline Tensor packed_indices(const Tensor& indices, Device device) {
  if ((indices.dtype() != kInt64 && indices.dtype() != kInt32) || indices.device() != device) {
    fail({"the indices must be int64 or int32 on ", device, ", but are ", indices});
  }
  return packed(indices, kInt64);
}

}  // namespace ad::detail
