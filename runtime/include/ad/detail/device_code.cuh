// What the runtime's CUDA kernels share with generated ones.
#pragma once

#include "ad/detail/math/formulas.h"

namespace ad::detail::cuda {

// Every kernel's first parameter. From compute capability 9.0 a kernel is started while the one before it is
// still finishing, which hides the gap between them, and so it must wait before it touches global memory. The
// compiler may move loads through a __restrict__ pointer above the wait, so kernels have none.
struct Predecessor {
  __device__ void wait() const {
#if __CUDA_ARCH__ >= 900
    asm volatile("griddepcontrol.wait;" ::: "memory");
    asm volatile("griddepcontrol.launch_dependents;");
#endif
  }
};

// The hardware's approximations, whose error is far below the rounding of a 16-bit result.
struct ApproximateMath : StandardMath {
  static __device__ float exp(float x) { return __expf(x); }
  static __device__ float sigmoid(float x) { return __fdividef(1.0F, 1.0F + __expf(-x)); }
};

}  // namespace ad::detail::cuda
