// The operands of attention in one checked form, and attention built from other operators.
#pragma once

#include "ad/ops/attention.h"

namespace ad::detail {

// Each is [batch, heads, length, size]: leading dimensions are broadcast and merged.
struct Heads {
  Heads(const Tensor& query, const Tensor& key, const Tensor& value, const Tensor& mask,
        const AttentionOptions& options);

  // Undoes the merge, for the result or an adjoint.
  Tensor unmerged(const Tensor& x) const;

  Tensor query, key, value;
  Tensor mask;  // empty, or to be added to the scores; its sizes may be 1
  AttentionOptions options;
  Shape leading;
  int rank;
};

struct HeadAdjoints {
  Tensor query, key, value;
  Tensor scores;
};

// These hold all the scores at once, in the accumulation dtype.
Tensor composite_attention(const Heads& heads);
HeadAdjoints composite_attention_backward(const Heads& heads, const Tensor& d_result);

}  // namespace ad::detail
