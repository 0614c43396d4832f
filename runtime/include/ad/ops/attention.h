// Scaled dot-product attention.
#pragma once

#include <cstdint>

#include "ad/ops/accumulate.h"
#include "ad/tensor.h"

namespace ad {

struct AttentionOptions {
  bool is_causal = false;            // query i sees keys 0 to i
  double scale = __builtin_nan("");  // by default, one over the root of the head size
  double dropout_p = 0;
  std::uint64_t seed = 0;  // of the dropout
};

struct AttentionSaved {
  Tensor logsumexp;  // of each query's scores; empty where no fused kernel ran
  AttentionOptions options;
};

// query [..., heads, L, E], key [..., kv_heads, S, E], value [..., kv_heads, S, Ev]. Consecutive query heads
// share a key and value head. `mask` is broadcast to [..., heads, L, S], and is either bool, true where a
// query may attend, or added to the scores. A query that sees no key gives zeros.
Tensor scaled_dot_product_attention(const Tensor& query, const Tensor& key, const Tensor& value,
                                    const AttentionOptions& options = {}, const Tensor& mask = {});
AD_RULE(scaled_dot_product_attention)
Tensor attention_forward(const Tensor& query, const Tensor& key, const Tensor& value,
                         const AttentionOptions& options, const Tensor& mask, AttentionSaved& saved);
AD_RULE(scaled_dot_product_attention)
void attention_backward(const Tensor& query, const Tensor& key, const Tensor& value, const Tensor& mask,
                        const Tensor& result, const AttentionSaved& saved, const Tensor& d_result,
                        Adjoint d_query, Adjoint d_key, Adjoint d_value, Adjoint d_mask);

}  // namespace ad
