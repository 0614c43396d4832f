#include "ops/heads.h"

#include <limits>

#include "ad/ops/activation.h"
#include "ad/ops/arithmetic.h"
#include "ad/ops/compare.h"
#include "ad/ops/normalize.h"
#include "ad/ops/product.h"
#include "ad/ops/reduce.h"
#include "ad/ops/view.h"
#include "ops/map.h"
#include "tensor/errors.h"
#include "tensor/layout.h"

namespace ad::detail {
namespace {

constexpr double kMasked = -std::numeric_limits<double>::infinity();

Shape leading_of(const Tensor& x) {
  return part(x.shape(), 0, x.dim() - 3);
}

// The last three sizes, with 1 for those that are missing.
Shape trailing_of(const Tensor& x) {
  Shape sizes;
  for (int d = x.dim() - 3; d < x.dim(); ++d) sizes.push_back(d < 0 ? 1 : x.size(d));
  return sizes;
}

Tensor merged(const Tensor& x, const Shape& leading) {
  if (leading.size() == 1 && leading_of(x) == leading) return x;
  return reshape(expand(x, joined(leading, trailing_of(x))), joined(leading.numel(), trailing_of(x)));
}

// The operands in the accumulation dtype, with the query heads that share a key stacked into one tall matrix.
struct Groups {
  explicit Groups(const Heads& heads)
      : wide(accumulation_dtype(heads.query.dtype())),
        key(cast(heads.key, wide)),
        value(cast(heads.value, wide)),
        head_count(heads.query.size(1)),
        length(heads.query.size(2)),
        query(stacked(cast(heads.query, wide))) {}

  Tensor stacked(const Tensor& x) const {
    const std::int64_t group = head_count == 0 ? 0 : head_count / key.size(1);
    return reshape(x, {x.size(0), key.size(1), group * length, x.size(3)});
  }
  Tensor unstacked(const Tensor& x) const { return reshape(x, {x.size(0), head_count, length, x.size(3)}); }

  DType wide;
  Tensor key, value;
  std::int64_t head_count, length;
  Tensor query;
};

Tensor probabilities(const Heads& heads, const Groups& groups) {
  Tensor scores = groups.unstacked(matmul(groups.query, transpose(groups.key, 2, 3))) * heads.options.scale;
  if (scores.numel() == 0) return scores;
  if (heads.mask.defined()) scores += cast(heads.mask, groups.wide);
  if (heads.options.is_causal) {
    scores =
        where(tril(filled({{scores.size(2), scores.size(3)}, kBool, scores.device()}, 1)), scores, kMasked);
  }
  if (!heads.mask.defined()) return softmax(scores, 3);
  return masked_fill(softmax(scores, 3), amax(scores, 3, true) == kMasked, 0);
}

Tensor dropped(const Heads& heads, const Tensor& x) {
  return dropout(x, heads.options.dropout_p, heads.options.seed);
}

}  // namespace

Heads::Heads(const Tensor& q, const Tensor& k, const Tensor& v, const Tensor& given_mask,
             const AttentionOptions& given_options)
    : options(given_options), rank(q.dim()) {
  require_floating("the query", q);
  require_same_type("the query", q, "the key", k);
  require_same_type("the query", q, "the value", v);
  const std::int64_t head_count = trailing_of(q)[0];
  const std::int64_t kv_heads = trailing_of(k)[0];
  if (rank < 2 || k.dim() != rank || v.dim() != rank || q.size(-1) != k.size(-1) ||
      k.size(-2) != v.size(-2) || kv_heads != trailing_of(v)[0] ||
      (kv_heads == 0 ? head_count != 0 : head_count % kv_heads != 0)) {
    fail({"query ", q.shape(), ", key ", k.shape(), " and value ", v.shape(),
          " must be [..., heads, L, E], [..., kv_heads, S, E] and [..., kv_heads, S, Ev],",
          " with kv_heads dividing heads"});
  }
  leading = broadcast_shapes(leading_of(q), broadcast_shapes(leading_of(k), leading_of(v)));
  query = merged(q, leading);
  key = merged(k, leading);
  value = merged(v, leading);
  if (options.scale != options.scale) {
    options.scale = 1 / std::sqrt(static_cast<double>(q.size(-1) > 0 ? q.size(-1) : 1));
  }
  if (!given_mask.defined()) return;

  Shape scores = joined(leading, {head_count, q.size(-2), k.size(-2)});
  if (rank == 2) scores = erased(scores, 0);
  if (!broadcasts_to(given_mask.shape(), scores) || given_mask.device() != q.device() ||
      (given_mask.dtype() != kBool && given_mask.dtype() != q.dtype())) {
    fail({"the mask must be bool or ", q.dtype(), " on ", q.device(), " and broadcast to ", scores,
          ", but is ", given_mask});
  }
  const bool is_bool = given_mask.dtype() == kBool;
  mask = merged(is_bool ? where(given_mask, filled({{}, q.dtype(), q.device()}, 0), kMasked) : given_mask,
                leading);
}

Tensor Heads::unmerged(const Tensor& x) const {
  return reshape(x, joined(leading, part(x.shape(), rank == 2 ? 2 : 1, 4)));
}

Tensor composite_attention(const Heads& heads) {
  const Groups groups(heads);
  const Tensor weights = groups.stacked(dropped(heads, probabilities(heads, groups)));
  return cast(groups.unstacked(matmul(weights, groups.value)), heads.query.dtype());
}

HeadAdjoints composite_attention_backward(const Heads& heads, const Tensor& d_result) {
  const Groups groups(heads);
  const DType dtype = heads.query.dtype();
  const Tensor seed = groups.stacked(cast(d_result, groups.wide));
  const Tensor weights = probabilities(heads, groups);
  HeadAdjoints adjoints;
  adjoints.value = cast(matmul(transpose(groups.stacked(dropped(heads, weights)), 2, 3), seed), dtype);
  softmax_backward(3, weights, dropped(heads, groups.unstacked(matmul(seed, transpose(groups.value, 2, 3)))),
                   adjoints.scores);
  const Tensor d_products = groups.stacked(adjoints.scores * heads.options.scale);
  adjoints.query = cast(groups.unstacked(matmul(d_products, groups.key)), dtype);
  adjoints.key = cast(matmul(transpose(d_products, 2, 3), groups.query), dtype);
  return adjoints;
}

}  // namespace ad::detail
