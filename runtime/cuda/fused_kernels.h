// What CUDA offers to optimised code.
#pragma once

#include "backend/fused_kernels.h"
#include "cuda/device_memory.h"

namespace ad::detail::cuda {

class CudaFusedKernels final : public FusedKernels {
 public:
  explicit CudaFusedKernels(DeviceMemory& memory) : memory_(memory) {}

  bool run(const KernelCall& call) override;
  bool product(const ProductCall& call, const Epilogue& epilogue) override;
  bool cross_entropy_and_backward(const CrossEntropyCall& call) override;
  bool scale(DType out_dtype, Output out, DType in_dtype, const void* in, std::int64_t count,
             const void* factor) override;
  bool sum_squares(DType dtype, const void* in, std::int64_t count, void* partial_sums) override;
  std::unique_ptr<Capture> new_capture() override;

 private:
  DeviceMemory& memory_;
};

}  // namespace ad::detail::cuda
