// Tensors, and their adjoints, as the arguments of backward kernels.
#pragma once

#include "ad/ad.h"
#include "ad/cuda/threads.cuh"

namespace ad::cuda {

// A kernel's indices mean the same in a tensor and in its adjoint only if both are contiguous.
inline void require_contiguous(const char* kernel, const Tensor& tensor) {
  if (!tensor.is_contiguous() || tensor.device() != kCuda)
    detail::threads::fail(kernel, "a tensor is not contiguous on CUDA; pass its contiguous() to the kernel");
}

// Zeros for a kernel to add into.
inline Tensor zero_adjoint(const Spec& primal) {
  return zeros(primal.shape, {primal.dtype, primal.device});
}

// The same in float32, for a sum that would stall in 16 bits, and the way back.
inline Tensor wide_adjoint(const Spec& primal) {
  return zeros(primal.shape, {kFloat32, primal.device});
}

inline Tensor narrowed(const Tensor& adjoint, const Spec& primal) {
  return to(adjoint, primal.dtype);
}

// Gives the adjoint contiguous storage that nothing else sees, so that a kernel may change it.
inline void own_adjoint(Tensor& adjoint, const Spec& primal) {
  if (!adjoint.defined()) {
    adjoint = zero_adjoint(primal);
  } else if (!detail::owns_alone(adjoint)) {
    adjoint = clone(adjoint);
  }
}

template <class T>
T* elements(const Tensor& tensor) {
  if constexpr (std::is_const_v<T>) {
    return static_cast<T*>(tensor.raw_data());
  } else {
    return static_cast<T*>(Tensor(tensor).mutable_raw_data());
  }
}

}  // namespace ad::cuda
