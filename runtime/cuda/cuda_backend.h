// The CUDA backend. Copies are in cuda_backend.cpp; each shape of kernel has a file of its own.
#pragma once

#include "backend/backend.h"
#include "cuda/context.h"
#include "cuda/device_memory.h"
#include "cuda/fused_kernels.h"

namespace ad::detail::cuda {

class CudaBackend final : public Backend {
 public:
  void* allocate(std::size_t bytes) override { return memory_.allocate(bytes); }
  void release(void* data, std::size_t bytes) noexcept override { memory_.release(data, bytes); }
  void empty_cache() override { memory_.trim(); }
  void upload(void* device, const void* host, std::size_t bytes) override;
  void download(void* host, const void* device, std::size_t bytes) override;
  void synchronize() override;

  void map(const MapCall& call) override;
  void generate(const GenerateCall& call) override;
  void dropout(const DropoutCall& call) override;
  void reduce(const ReduceCall& call) override;
  void softmax(const SoftmaxCall& call) override;
  void softmax_backward(const SoftmaxCall& call) override;
  void norm(const NormCall& call) override;
  void norm_backward(const NormCall& call) override;
  void cross_entropy(const CrossEntropyCall& call) override;
  void cross_entropy_backward(const CrossEntropyCall& call) override;
  void gather(const IndexCall& call) override;
  void scatter_add(const IndexCall& call) override;
  void product(const ProductCall& call) override;
  FusedKernels* fused_kernels() override { return &fused_; }
  bool attention(const AttentionCall& call) override;
  bool attention_backward(const AttentionCall& call) override;
  void unfold(const WindowCall& call) override;
  void fold(const WindowCall& call) override;
  void adamw(const UpdateCall& call, const AdamWStep<double>& step) override;
  void sgd(const UpdateCall& call, const SgdStep<double>& step) override;

 private:
  DeviceMemory memory_;
  CudaFusedKernels fused_{memory_};
};

}  // namespace ad::detail::cuda
