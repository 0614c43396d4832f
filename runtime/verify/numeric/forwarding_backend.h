// A backend that hands all its work to another, as the base of one that steps in on a few calls.
#pragma once

#include "backend/backend.h"

namespace ad::detail::verify {

class ForwardingBackend : public Backend {
 public:
  explicit ForwardingBackend(Backend& inner) : inner_(inner) {}

  void* allocate(std::size_t bytes) override { return inner_.allocate(bytes); }
  void release(void* data, std::size_t bytes) noexcept override { inner_.release(data, bytes); }
  void empty_cache() override { inner_.empty_cache(); }
  void upload(void* device, const void* host, std::size_t bytes) override {
    inner_.upload(device, host, bytes);
  }
  void download(void* host, const void* device, std::size_t bytes) override {
    inner_.download(host, device, bytes);
  }
  void synchronize() override { inner_.synchronize(); }

  void map(const MapCall& call) override { inner_.map(call); }
  void generate(const GenerateCall& call) override { inner_.generate(call); }
  void dropout(const DropoutCall& call) override { inner_.dropout(call); }
  void reduce(const ReduceCall& call) override { inner_.reduce(call); }
  void softmax(const SoftmaxCall& call) override { inner_.softmax(call); }
  void softmax_backward(const SoftmaxCall& call) override { inner_.softmax_backward(call); }
  void norm(const NormCall& call) override { inner_.norm(call); }
  void norm_backward(const NormCall& call) override { inner_.norm_backward(call); }
  void cross_entropy(const CrossEntropyCall& call) override { inner_.cross_entropy(call); }
  void cross_entropy_backward(const CrossEntropyCall& call) override { inner_.cross_entropy_backward(call); }
  void gather(const IndexCall& call) override { inner_.gather(call); }
  void scatter_add(const IndexCall& call) override { inner_.scatter_add(call); }
  void product(const ProductCall& call) override { inner_.product(call); }
  FusedKernels* fused_kernels() override { return inner_.fused_kernels(); }
  void unfold(const WindowCall& call) override { inner_.unfold(call); }
  void fold(const WindowCall& call) override { inner_.fold(call); }
  bool attention(const AttentionCall& call) override { return inner_.attention(call); }
  bool attention_backward(const AttentionCall& call) override { return inner_.attention_backward(call); }
  void adamw(const UpdateCall& call, const AdamWStep<double>& step) override { inner_.adamw(call, step); }
  void sgd(const UpdateCall& call, const SgdStep<double>& step) override { inner_.sgd(call, step); }

 private:
  Backend& inner_;
};

}  // namespace ad::detail::verify
