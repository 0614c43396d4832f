// Puts the hook of an ad::on_backward on the tape.
#include "ad/adjoint_hooks.h"
#include "ad/ops/accumulate.h"
#include "graph.h"

namespace ad::detail {
namespace {

void hook_backward(const std::shared_ptr<TapeHook>& hook, std::vector<Tensor> d_result,
                   std::vector<Tensor>& d_tensors) {
  hook->run(d_result);
  for (std::size_t i = 0; i < d_result.size(); ++i) accumulate(d_tensors[i], std::move(d_result[i]));
}

}  // namespace

void record_hook(const std::vector<Tensor*>& tensors, const std::shared_ptr<TapeHook>& hook) {
  std::vector<Tensor> operands;
  operands.reserve(tensors.size());
  for (Tensor* tensor : tensors) operands.push_back(std::move(*tensor));
  Recording record(kHookName, operands);
  std::vector<Tensor> results = record(std::vector<Tensor>(operands), hook_backward, hook);
  for (std::size_t i = 0; i < tensors.size(); ++i) *tensors[i] = std::move(results[i]);
}

}  // namespace ad::detail
