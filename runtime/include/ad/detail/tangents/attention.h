// The tangent of attention, which holds all the scores at once. See tangent_rules.h.
#pragma once

#include <cmath>
#include <limits>

#include "ad/detail/tangents/terms.h"
#include "ad/ops/activation.h"
#include "ad/ops/attention.h"
#include "ad/ops/compare.h"
#include "ad/ops/index.h"
#include "ad/ops/math.h"
#include "ad/ops/normalize.h"
#include "ad/ops/product.h"
#include "ad/ops/reduce.h"

namespace ad::detail::library_models {

// With a copy of each key or value head for every query head that shares it.
inline Tensor per_query_head(const Tensor& x, const Tensor& query) {
  if (!x.defined() || x.dim() < 3 || x.size(-3) == query.size(-3)) return widen(x);
  const Tensor heads = arange(query.size(-3), {kFloat64, x.device()});
  const Tensor sources = floor(heads / static_cast<double>(query.size(-3) / x.size(-3)));
  return index_select(widen(x), -3, to(sources, kInt64));
}

inline Tensor attention_weights(const Tensor& products, const Tensor& mask, bool is_causal) {
  const double hidden = -std::numeric_limits<double>::infinity();
  Tensor scores = products;
  if (mask.defined()) {
    if (mask.dtype() == kBool) {
      scores = where(mask, scores, hidden);
    } else {
      scores = scores + mask;
    }
  }
  if (is_causal) {
    const Tensor is_seen = tril(ones({scores.size(-2), scores.size(-1)}, {kBool, scores.device()}));
    scores = where(is_seen, scores, hidden);
  }
  if (!mask.defined()) return softmax(scores, -1);
  const Tensor sees_nothing = all(scores == hidden, -1, true);
  return masked_fill(softmax(masked_fill(scores, sees_nothing, 0), -1), sees_nothing, 0);
}

AD_RULE(ad::scaled_dot_product_attention)
inline Tensor attention_jvp(const Tensor& query, const Tensor& key, const Tensor& value,
                            const AttentionOptions& options, const Tensor& mask, const Tensor& result,
                            const Tensor& d_query, const Tensor& d_key, const Tensor& d_value,
                            const Tensor& d_mask) {
  if (result.numel() == 0 || key.size(-2) == 0) return {};
  double scale = options.scale;
  if (std::isnan(scale)) scale = query.size(-1) == 0 ? 1 : 1 / std::sqrt(static_cast<double>(query.size(-1)));
  // Dropout goes by position, so the weights need every dimension that the result has.
  const Tensor queries = widen(query) * scale + zeros_like(narrow(result, -1, 0, 1));
  const Tensor keys = transpose(per_query_head(key, query), -2, -1);
  const Tensor weights = attention_weights(matmul(queries, keys), mask, options.is_causal);

  Tensor d_scores = d_mask;
  if (d_query.defined()) d_scores = add_tangents(d_scores, matmul(widen(d_query) * scale, keys));
  if (d_key.defined()) {
    const Tensor d_keys = transpose(per_query_head(d_key, query), -2, -1);
    d_scores = add_tangents(d_scores, matmul(queries, d_keys));
  }
  Tensor tangent;
  if (d_scores.defined()) {
    const Tensor d_weights = weights * (d_scores - sum(weights * d_scores, -1, true));
    const Tensor values = per_query_head(value, query);
    tangent = matmul(dropout(d_weights, options.dropout_p, options.seed), values);
  }
  if (d_value.defined()) {
    const Tensor d_values = per_query_head(d_value, query);
    tangent = add_tangents(tangent, matmul(dropout(weights, options.dropout_p, options.seed), d_values));
  }
  return tangent_like(tangent, result);
}

}  // namespace ad::detail::library_models
