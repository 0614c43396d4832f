// Launches kernels on the runtime's stream.
#pragma once

#include <ad/cuda.h>
#include <cuda_runtime.h>

#include <cstddef>
#include <stdexcept>
#include <string>

namespace fused {

inline void check(cudaError_t status) {
  if (status != cudaSuccess)
    throw std::runtime_error(std::string("CUDA failed: ") + cudaGetErrorString(status));
}

inline int device_attribute(cudaDeviceAttr attribute) {
  int value = 0;
  check(cudaDeviceGetAttribute(&value, attribute, 0));
  return value;
}

// Each kernel opens with this, since it may start while the one before it is still running.
__device__ inline void wait_for_predecessor() {
#if __CUDA_ARCH__ >= 900
  cudaGridDependencySynchronize();
  cudaTriggerProgrammaticLaunchCompletion();
#endif
}

template <class Arguments>
void launch(void (*kernel)(Arguments), dim3 grid, dim3 block, const Arguments& arguments,
            std::size_t shared_bytes = 0) {
  // Only code that was compiled with the wait may start early.
  static const bool starts_early = [&] {
    cudaFuncAttributes attributes{};
    check(cudaFuncGetAttributes(&attributes, kernel));
    return attributes.ptxVersion >= 90;
  }();
  cudaLaunchAttribute early{cudaLaunchAttributeProgrammaticStreamSerialization};
  early.val.programmaticStreamSerializationAllowed = 1;
  const cudaLaunchConfig_t config{
      grid, block, shared_bytes, ad::cuda::stream(), &early, starts_early ? 1U : 0U};
  check(cudaLaunchKernelEx(&config, kernel, arguments));
}

}  // namespace fused
