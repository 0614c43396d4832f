// The derivatives of gpt2.h, written by `adtool eject --optimize` and edited by hand:
// - A layer norm's backward kernel also sums the gradient of the bias that ends the branch before it.
// - The logits are made whole. That takes more memory than slices do, and less time.
#ifndef AD_KERNELS_ONLY

#include "gpt2.ad.h"

#include "../../fused/fusions.h"

namespace gpt2 {

namespace {

Tensor add_mlp_forward(const Mlp& w, const Tensor& x, const Tensor& addend, AddMlpSaved& saved) {
  saved.x = x;
  saved.addend_spec = addend;
  return ad::fused::feed_forward(x, w.c_fc.weight, w.c_fc.bias, w.c_proj.weight, w.c_proj.bias, addend,
                                 saved.feed_forward);
}

void add_mlp_backward(const Mlp& w, AddMlpSaved saved, const Tensor& d_result, Mlp& d_w, Tensor& d_x,
                      Tensor& d_addend) {
  // Tensor hidden = linear(x, w.c_fc.weight, w.c_fc.bias); Tensor activated = gelu(hidden, ad::Gelu::kTanh);
  // return linear(activated, w.c_proj.weight, w.c_proj.bias);
  ad::fused::feed_forward_backward(ad::take(saved.x), w.c_fc.weight, w.c_fc.bias, w.c_proj.weight,
                                   w.c_proj.bias, saved.addend_spec, ad::take(saved.feed_forward), d_result,
                                   d_x, d_w.c_fc.weight, d_w.c_fc.bias, d_w.c_proj.weight, ad::unused,
                                   d_addend);
}

Tensor split_heads_forward(const Tensor& x, int heads, SplitHeadsSaved& saved) {
  saved.x_spec = x;
  Tensor by_head = unflatten(x, 2, ad::Shape{heads, -1});
  return transpose(by_head, 1, 2);
}

void split_heads_backward(SplitHeadsSaved saved, const Tensor& d_result, Tensor& d_x) {
  // return transpose(by_head, 1, 2);
  Tensor d_by_head;
  transpose_backward(1, 2, d_result, d_by_head);

  // Tensor by_head = unflatten(x, 2, {heads, -1});
  unflatten_backward(saved.x_spec, ad::take(d_by_head), d_x);
}

Tensor add_self_attention_forward(const Attention& w, const Tensor& x, int heads, const Tensor& addend,
                                  AddSelfAttentionSaved& saved) {
  saved.x = x;
  saved.addend_spec = addend;
  Tensor qkv = ad::fused::linear(x, w.c_attn.weight, w.c_attn.bias);
  saved.qkv_spec = qkv;
  std::array<Tensor, 3> chunk_qkv = ad::chunk<3>(qkv, 2);
  Tensor& q = chunk_qkv[0];
  Tensor& k = chunk_qkv[1];
  Tensor& v = chunk_qkv[2];
  Tensor queries = split_heads_forward(q, heads, saved.for_queries);
  saved.queries = queries;
  Tensor keys = split_heads_forward(k, heads, saved.for_keys);
  saved.keys = keys;
  Tensor values = split_heads_forward(v, heads, saved.for_values);
  saved.values = values;
  Tensor attended = attention_forward(queries, keys, values, ad::AttentionOptions{.is_causal = true},
                                      Tensor{}, saved.for_attended);
  saved.attended = attended;
  Tensor by_position = transpose(attended, 1, 2);
  saved.by_position_spec = by_position;
  Tensor merged = flatten(by_position, 2);
  saved.merged = merged;
  return ad::fused::linear(merged, w.c_proj.weight, w.c_proj.bias, addend);
}

void add_self_attention_backward(const Attention& w, AddSelfAttentionSaved saved, const Tensor& d_result,
                                 Attention& d_w, Tensor& d_x, Tensor& d_addend) {
  std::array<Tensor, 3> d_chunk_qkv{};
  Tensor& d_q = d_chunk_qkv[0];
  Tensor& d_k = d_chunk_qkv[1];
  Tensor& d_v = d_chunk_qkv[2];

  // return linear(merged, w.c_proj.weight, w.c_proj.bias);
  Tensor d_merged;
  ad::fused::linear_backward(ad::take(saved.merged), w.c_proj.weight, w.c_proj.bias, saved.addend_spec,
                             d_result, d_merged, d_w.c_proj.weight, ad::unused, d_addend);

  // Tensor merged = flatten(by_position, 2);
  Tensor d_by_position;
  flatten_backward(saved.by_position_spec, ad::take(d_merged), d_by_position);

  // Tensor by_position = transpose(attended, 1, 2);
  Tensor d_attended;
  transpose_backward(1, 2, ad::take(d_by_position), d_attended);

  // Tensor attended = scaled_dot_product_attention(queries, keys, values, {.is_causal = true});
  Tensor d_queries;
  Tensor d_keys;
  Tensor d_values;
  attention_backward(ad::take(saved.queries), ad::take(saved.keys), ad::take(saved.values), Tensor{},
                     ad::take(saved.attended), ad::take(saved.for_attended), ad::take(d_attended), d_queries,
                     d_keys, d_values, ad::unused);

  // Tensor values = split_heads(v, heads);
  split_heads_backward(saved.for_values, ad::take(d_values), d_v);

  // Tensor keys = split_heads(k, heads);
  split_heads_backward(saved.for_keys, ad::take(d_keys), d_k);

  // Tensor queries = split_heads(q, heads);
  split_heads_backward(saved.for_queries, ad::take(d_queries), d_q);

  // auto [q, k, v] = ad::chunk<3>(qkv, 2);
  Tensor d_qkv;
  chunk_backward(saved.qkv_spec, 2, ad::take(d_chunk_qkv), d_qkv);

  // Tensor qkv = linear(x, w.c_attn.weight, w.c_attn.bias);
  ad::fused::linear_backward(ad::take(saved.x), w.c_attn.weight, w.c_attn.bias, Tensor{}, ad::take(d_qkv),
                             d_x, d_w.c_attn.weight, d_w.c_attn.bias, ad::unused);
}

Tensor block_forward(const Block& w, const Tensor& x, int heads, BlockSaved& saved) {
  saved.x = x;
  Tensor attention_input = layer_norm_forward(x, w.ln_1.weight, w.ln_1.bias, 1e-5, saved.for_attention_input);
  Tensor mixed = add_self_attention_forward(w.attn, attention_input, heads, x, saved.for_mixed);
  saved.mixed = mixed;
  Tensor mlp_input = layer_norm_forward(mixed, w.ln_2.weight, w.ln_2.bias, 1e-5, saved.for_mlp_input);
  return add_mlp_forward(w.mlp, mlp_input, mixed, saved.add_mlp);
}

void block_backward(const Block& w, BlockSaved saved, const Tensor& d_result, Block& d_w, Tensor& d_x,
                    ad::Adjoint d_bias_before) {
  // Tensor mlp_output = mlp(w.mlp, mlp_input); return mixed + mlp_output;
  Tensor d_mlp_input;
  Tensor d_mixed;
  add_mlp_backward(w.mlp, std::move(saved.add_mlp), d_result, d_w.mlp, d_mlp_input, d_mixed);

  // Tensor mlp_input = layer_norm(mixed, w.ln_2.weight, w.ln_2.bias);
  fused::add_norm_backward(ad::take(saved.mixed), w.ln_2.weight, ad::take(saved.for_mlp_input),
                           ad::take(d_mlp_input), d_mixed, d_w.ln_2.weight, d_w.ln_2.bias,
                           d_w.attn.c_proj.bias);

  // Tensor attention_output = self_attention(w.attn, attention_input, heads); Tensor mixed = x +
  // attention_output;
  Tensor d_attention_input;
  add_self_attention_backward(w.attn, std::move(saved.for_mixed), ad::take(d_mixed), d_w.attn,
                              d_attention_input, d_x);

  // Tensor attention_input = layer_norm(x, w.ln_1.weight, w.ln_1.bias);
  fused::add_norm_backward(ad::take(saved.x), w.ln_1.weight, ad::take(saved.for_attention_input),
                           ad::take(d_attention_input), d_x, d_w.ln_1.weight, d_w.ln_1.bias, d_bias_before);
}

// Of the bias that ends the branch before layer `i`. The first layer has none.
ad::Adjoint bias_before(Model& d_w, std::size_t i) {
  return i == 0 ? ad::unused : ad::Adjoint(d_w.h[i - 1].mlp.c_proj.bias);
}

void logits_forward(const Model& w, const Tensor& tokens, const Tensor& targets, LossSaved& saved) {
  saved = {};
  saved.tokens = tokens;
  Tensor words = embedding(tokens, w.wte.weight);
  saved.words_spec = words;
  Tensor positions = narrow(w.wpe.weight, 0, 0, tokens.size(1));
  saved.positions_spec = positions;
  Tensor x = ad::take(words) + positions;
  saved.block.reserve(ad::trip_count(0, w.h.size()));
  for (std::size_t i = 0; i < w.h.size(); ++i) {
    BlockSaved& saved_block = saved.block.push();
    const Block& layer = w.h[i];
    x = block_forward(layer, x, w.heads, saved_block);
  }
  saved.x = x;
  Tensor normed = layer_norm_forward(x, w.ln_f.weight, w.ln_f.bias, 1e-5, saved.for_normed);
  saved.normed_spec = normed;
  Tensor rows = flatten(normed, 0, 1);
  saved.rows = rows;
  Tensor flatten_targets = flatten(targets);
  saved.flatten_targets = flatten_targets;
  saved.logits = ad::fused::linear(rows, w.wte.weight);
}

void logits_backward(const Model& w, LossSaved saved, Tensor d_logits, Model& d_w) {
  ad::grow(d_w.h, w.h.size());

  // Tensor logits = linear(rows, w.wte.weight);
  Tensor d_rows;
  ad::fused::linear_backward(ad::take(saved.rows), w.wte.weight, Tensor{}, Tensor{}, ad::take(d_logits),
                             d_rows, d_w.wte.weight, ad::unused, ad::unused);

  // Tensor rows = flatten(normed, 0, 1);
  Tensor d_normed;
  flatten_backward(saved.normed_spec, ad::take(d_rows), d_normed);

  // Tensor normed = layer_norm(x, w.ln_f.weight, w.ln_f.bias);
  Tensor d_x;
  fused::add_norm_backward(ad::take(saved.x), w.ln_f.weight, ad::take(saved.for_normed), ad::take(d_normed),
                           d_x, d_w.ln_f.weight, d_w.ln_f.bias, bias_before(d_w, w.h.size()));

  for (std::size_t i = w.h.size(); i-- > 0;) {
    BlockSaved& saved_block = saved.block.pop();
    const Block& layer = w.h[i];
    Block& d_layer = d_w.h[i];

    // x = block(layer, x, w.heads);
    block_backward(layer, std::move(saved_block), ad::take(d_x), d_layer, d_x, bias_before(d_w, i));
  }

  // Tensor x = words + positions;
  Tensor d_words;
  Tensor d_positions;
  add_backward(saved.words_spec, saved.positions_spec, ad::take(d_x), d_words, d_positions);

  // Tensor positions = narrow(w.wpe.weight, 0, 0, tokens.size(1));
  narrow_backward(w.wpe.weight, 0, 0, ad::take(d_positions), d_w.wpe.weight);

  // Tensor words = embedding(tokens, w.wte.weight);
  embedding_backward(ad::take(saved.tokens), w.wte.weight, ad::take(d_words), d_w.wte.weight);
}

}  // namespace

Tensor loss_forward(const Model& w, const Tensor& tokens, const Tensor& targets, LossSaved& saved) {
  logits_forward(w, tokens, targets, saved);
  return cross_entropy(saved.logits, saved.flatten_targets);
}

void loss_backward(const Model& w, LossSaved saved, const Tensor& d_result, Model& d_w) {
  if (!d_result.defined()) return;
  Tensor d_logits;
  fused::mean_loss_backward(ad::take(saved.logits), ad::take(saved.flatten_targets), d_result, d_logits);
  logits_backward(w, std::move(saved), ad::take(d_logits), d_w);
}

Tensor loss_vjp(const Model& w, const Tensor& tokens, const Tensor& targets, const Tensor& d_result,
                Model& d_w) {
  LossSaved saved;
  if (!d_result.defined()) return loss_forward(w, tokens, targets, saved);
  logits_forward(w, tokens, targets, saved);
  Tensor d_logits;
  Tensor result =
      fused::loss_and_backward(ad::take(saved.logits), ad::take(saved.flatten_targets), d_result, d_logits);
  logits_backward(w, std::move(saved), ad::take(d_logits), d_w);
  return result;
}

Tensor loss_grad(const Model& w, const Tensor& tokens, const Tensor& targets, Model& d_w) {
  return loss_vjp(w, tokens, targets, ad::ones({}, w.wte.weight.options()), d_w);
}

}  // namespace gpt2

#endif  // AD_KERNELS_ONLY
