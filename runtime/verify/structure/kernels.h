// A backend that does no arithmetic: each kernel writes an expression for what it would have computed.
#pragma once

#include "backend/backend.h"
#include "evaluation.h"
#include "memory.h"

namespace ad::detail::verify::structure {

// What some kernels have read and written.
struct Accesses {
  std::vector<Id> sources;  // whole allocations
  std::vector<Id> results;
  DType narrowest = kFloat64;  // of the floating-point results
};

class SymbolicBackend final : public Backend {
 public:
  SymbolicBackend(Graph& graph, Memory& memory) : graph_(graph), memory_(memory), reals_(graph) {}

  // From now on the host may ask for any array, and gets its values on the example.
  void allow_downloads() { has_values_ = true; }
  [[nodiscard]] bool has_downloaded() const { return has_downloaded_; }

  // Null stops it.
  void report_to(Accesses* accesses) { accesses_ = accesses; }

  void* allocate(std::size_t bytes) override { return memory_.allocate(bytes); }
  void release(void* data, std::size_t /*bytes*/) noexcept override { memory_.release(data); }
  void empty_cache() override {}
  void upload(void* device, const void* host, std::size_t bytes) override;
  void download(void* host, const void* device, std::size_t bytes) override { upload(host, device, bytes); }
  void synchronize() override {}

  void map(const MapCall& call) override;
  void generate(const GenerateCall& call) override;
  void dropout(const DropoutCall& call) override;
  void reduce(const ReduceCall& call) override;
  void gather(const IndexCall& call) override;
  void scatter_add(const IndexCall& call) override;
  void product(const ProductCall& call) override;
  void unfold(const WindowCall& call) override;
  void fold(const WindowCall& call) override;
  void adamw(const UpdateCall& call, const AdamWStep<double>& step) override;
  void sgd(const UpdateCall& call, const SgdStep<double>& step) override;

  // In row_kernels.cpp.
  void softmax(const SoftmaxCall& call) override;
  void softmax_backward(const SoftmaxCall& call) override;
  void norm(const NormCall& call) override;
  void norm_backward(const NormCall& call) override;
  void cross_entropy(const CrossEntropyCall& call) override;
  void cross_entropy_backward(const CrossEntropyCall& call) override;
  bool attention(const AttentionCall& call) override;
  bool attention_backward(const AttentionCall& call) override;

 private:
  class Heads;

  Term read(const void* data, DType dtype, const std::vector<Mode>& modes);
  Term read(const void* data, DType dtype, Count count) { return read(data, dtype, {{count, 1}}); }
  void write(Output out, DType dtype, const std::vector<Mode>& modes, const Term& values);
  void write(Output out, DType dtype, Count count, const Term& values) {
    write(out, dtype, {{count, 1}}, values);
  }
  Term positions(Count count) { return {graph_, graph_.position(count)}; }

  Graph& graph_;
  Memory& memory_;
  Evaluation<double> reals_;
  Accesses* accesses_ = nullptr;
  bool has_values_ = false;
  bool has_downloaded_ = false;
};

inline bool is_narrower(DType a, DType b) {
  return element_size(a) < element_size(b);
}

}  // namespace ad::detail::verify::structure
