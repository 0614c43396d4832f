#include "ad/ops/attention.h"

#include "ad/ops/view.h"
#include "ops/addition.h"
#include "ops/heads.h"
#include "ops/map.h"
#include "ops/operator.h"
#include "tensor/body.h"
#include "tensor/layout.h"

namespace ad {

using namespace detail;

namespace {

Tensor with_packed_rows(const Tensor& x) {
  const bool rows_overlap = x.size(2) > 1 && x.stride(2) < x.size(3);
  return (x.stride(3) == 1 || x.size(3) == 1) && !rows_overlap ? x : packed(x);
}

HeadArray array_of(const Tensor& x) {
  return {data_of(x), x.stride(0), x.stride(1), x.stride(2)};
}

// The call of a fused kernel, and the tensors that it points into.
struct Fused {
  explicit Fused(const Heads& heads)
      : query(with_packed_rows(heads.query)),
        key(with_packed_rows(heads.key)),
        value(with_packed_rows(heads.value)) {
    call.dtype = query.dtype();
    call.batch = query.size(0);
    call.heads = query.size(1);
    call.kv_heads = key.size(1);
    call.queries = query.size(2);
    call.keys = key.size(2);
    call.key_size = key.size(3);
    call.value_size = value.size(3);
    call.scale = heads.options.scale;
    call.causal = heads.options.is_causal;
    call.query = array_of(query);
    call.key = array_of(key);
    call.value = array_of(value);
    if (!heads.mask.defined()) return;
    // A mask is often shared by the batch or the heads, so only its distinct rows are ever copied.
    Shape distinct = with_item(heads.mask.shape(), 3, call.keys);
    mask = expand(heads.mask, distinct);
    for (int d = 0; d < 3; ++d) distinct[d] = mask.stride(d) == 0 ? 1 : distinct[d];
    mask = expand(with_packed_rows(make_view(mask, distinct, mask.strides())),
                  {call.batch, call.heads, call.queries, call.keys});
    call.mask = array_of(mask);
  }

  Spec logsumexp() const {
    return {{call.batch, call.heads, call.queries}, accumulation_dtype(call.dtype), query.device()};
  }

  Tensor query, key, value, mask;
  AttentionCall call{};
};

bool can_fuse(const Heads& heads) {
  return heads.options.dropout_p == 0 && heads.query.numel() > 0 && heads.value.numel() > 0;
}

// Empty if the backend declines.
Tensor fused_attention(const Heads& heads, AttentionSaved& saved) {
  Fused fused(heads);
  AttentionCall& call = fused.call;
  // With the heads of a position side by side, merging them again is a view.
  const std::int64_t row = call.heads * call.value_size;
  Tensor result =
      allocate({{call.batch, call.heads, call.queries, call.value_size}, call.dtype, heads.query.device()},
               {call.queries * row, call.value_size, row, 1});
  Tensor logsumexp = allocate(fused.logsumexp());
  call.result = array_of(result);
  call.logsumexp = data_of(logsumexp);
  if (!backend_of(result.device()).attention(call)) return {};
  saved.logsumexp = std::move(logsumexp);
  return result;
}

// Whether the three were cut from one [batch, length, 3, heads, size] array, as a joint projection gives
// them.
bool are_interleaved(const Tensor& query, const Tensor& key, const Tensor& value) {
  std::int64_t row = 0;
  for (const Tensor* x : {&query, &key, &value}) row += x->size(1) * x->size(3);
  std::int64_t offset = 0;
  for (const Tensor* x : {&query, &key, &value}) {
    const Shape strides = {query.size(2) * row, x->size(3), row, 1};
    if (!shares_storage(*x, query) || storage_offset(*x) != offset || x->size(2) != query.size(2))
      return false;
    for (int d = 0; d < 4; ++d) {
      if (x->size(d) != 1 && x->stride(d) != strides[d]) return false;
    }
    offset += x->size(1) * x->size(3);
  }
  return true;
}

Tensor allocate_like(const Tensor& x) {
  const Shape strides = strides_like(x.shape(), x.shape(), x.strides());
  return strides[3] == 1 ? allocate(spec_of(x), strides) : allocate(spec_of(x));
}

// Laid out as the operands are, so that the rules of the views that made those need no copies.
HeadAdjoints allocate_adjoints(const Fused& fused) {
  const Tensor& query = fused.query;
  if (!are_interleaved(query, fused.key, fused.value)) {
    return {allocate_like(query), allocate_like(fused.key), allocate_like(fused.value), {}};
  }
  const Tensor whole =
      allocate({query.numel() + fused.key.numel() + fused.value.numel(), query.dtype(), query.device()});
  const auto like = [&](const Tensor& x) {
    return make_view(whole, x.shape(), x.strides(), storage_offset(x));
  };
  return {like(query), like(fused.key), like(fused.value), {}};
}

HeadAdjoints fused_attention_backward(const Heads& heads, const Tensor& result, const Tensor& logsumexp,
                                      const Tensor& d_result) {
  Fused fused(heads);
  require_spec("the saved logsumexp", logsumexp, fused.logsumexp());
  const Tensor output = with_packed_rows(result);
  const Tensor seed =
      is_expanded(d_result.shape(), d_result.strides()) ? packed(d_result) : with_packed_rows(d_result);
  HeadAdjoints adjoints = allocate_adjoints(fused);
  AttentionCall& call = fused.call;
  call.result = array_of(output);
  call.logsumexp = data_of(logsumexp);
  call.d_result = array_of(seed);
  call.d_query = array_of(adjoints.query);
  call.d_key = array_of(adjoints.key);
  call.d_value = array_of(adjoints.value);
  if (!backend_of(result.device()).attention_backward(call)) return {};
  return adjoints;
}

}  // namespace

Tensor scaled_dot_product_attention(const Tensor& query, const Tensor& key, const Tensor& value,
                                    const AttentionOptions& options, const Tensor& mask) {
  AttentionSaved saved;
  return attention_forward(query, key, value, options, mask, saved);
}

Tensor attention_forward(const Tensor& query, const Tensor& key, const Tensor& value,
                         const AttentionOptions& options, const Tensor& mask, AttentionSaved& saved) {
  Operator record("scaled_dot_product_attention", query, key, value, mask);
  const Heads heads(query, key, value, mask, options);
  saved = {{}, options};
  Tensor result = can_fuse(heads) ? fused_attention(heads, saved) : Tensor();
  result = heads.unmerged(result.defined() ? result : composite_attention(heads));
  return record(result, attention_backward, query, key, value, mask, result, saved);
}

void attention_backward(const Tensor& query, const Tensor& key, const Tensor& value, const Tensor& mask,
                        const Tensor& result, const AttentionSaved& saved, const Tensor& d_result,
                        Adjoint d_query, Adjoint d_key, Adjoint d_value, Adjoint d_mask) {
  if (!d_result.defined()) return;
  const Scope scope(__func__);
  const Heads heads(query, key, value, mask, saved.options);
  require_spec("d_result", d_result, spec_of(result));
  const Shape shape = with_item(heads.query.shape(), 3, value.size(-1));
  const Tensor seed = reshape(d_result, shape);
  HeadAdjoints adjoints;
  if (saved.logsumexp.defined()) {
    adjoints = fused_attention_backward(heads, reshape(result, shape), saved.logsumexp, seed);
  }
  if (!adjoints.query.defined()) adjoints = composite_attention_backward(heads, seed);
  add_reduced(d_query, query, heads.unmerged(adjoints.query));
  add_reduced(d_key, key, heads.unmerged(adjoints.key));
  add_reduced(d_value, value, heads.unmerged(adjoints.value));
  if (!wants(d_mask, mask)) return;
  // No fused kernel gives this, and asking for it must not change the bits of the other three.
  if (!adjoints.scores.defined()) adjoints = composite_attention_backward(heads, seed);
  add_reduced(d_mask, mask, heads.unmerged(adjoints.scores));
}

}  // namespace ad
