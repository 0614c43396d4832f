// Without cuDNN and its frontend there is no fused attention, and the operator works from products.
#include "cuda/cuda_backend.h"

namespace ad::detail::cuda {

bool CudaBackend::attention(const AttentionCall& /*call*/) {
  return false;
}

bool CudaBackend::attention_backward(const AttentionCall& /*call*/) {
  return false;
}

}  // namespace ad::detail::cuda
