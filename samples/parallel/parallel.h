// GPT-2 on several ranks, in two ways. Each function returns this rank's share of the loss.
#pragma once

#include <ad/distributed.h>

#include <string>

#include "../gpt2/gpt2.h"

namespace parallel {

using ad::Tensor;
using ad::distributed::all_reduce;
using ad::distributed::shard;
using ad::distributed::world_size;
using gpt2::Block;
using gpt2::Model;

inline Tensor embed(const Model& w, AD_CONST const Tensor& tokens) {
  return embedding(tokens, w.wte.weight) + narrow(w.wpe.weight, 0, 0, tokens.size(1));
}

inline Tensor share_of_loss(const Model& w, const Tensor& x, AD_CONST const Tensor& targets) {
  Tensor normed = layer_norm(x, w.ln_f.weight, w.ln_f.bias);
  Tensor logits = linear(flatten(normed, 0, 1), w.wte.weight);
  return cross_entropy(logits, flatten(targets)) / static_cast<double>(world_size());
}

// Data parallelism: all ranks have the whole model, and each has a part of the batch.
AD_DIFFERENTIABLE inline Tensor data_loss(const Model& w, AD_CONST const Tensor& tokens,
                                          AD_CONST const Tensor& targets) {
  Tensor x = embed(w, tokens);
  for (Block layer : w.h) {
    ad::distributed::sum_early(layer);
    x = gpt2::block(layer, x, w.heads);
  }
  return share_of_loss(w, x, targets);
}

// Tensor parallelism: each rank has some of the heads, and some of the hidden units.
inline Tensor sharded_block(const Block& w, const Tensor& x, int heads) {
  const gpt2::Attention attention{{flatten(w.attn.c_attn.weight, 0, 1), flatten(w.attn.c_attn.bias)},
                                  {w.attn.c_proj.weight, {}}};
  Tensor attention_input = layer_norm(x, w.ln_1.weight, w.ln_1.bias);
  Tensor attention_part = gpt2::self_attention(attention, attention_input, heads / world_size());
  Tensor mixed = x + all_reduce(attention_part) + w.attn.c_proj.bias;
  Tensor mlp_input = layer_norm(mixed, w.ln_2.weight, w.ln_2.bias);
  Tensor hidden = linear(mlp_input, w.mlp.c_fc.weight, w.mlp.c_fc.bias);
  Tensor mlp_part = linear(gelu(hidden, ad::Gelu::kTanh), w.mlp.c_proj.weight);
  return mixed + all_reduce(mlp_part) + w.mlp.c_proj.bias;
}

AD_DIFFERENTIABLE inline Tensor tensor_loss(const Model& w, AD_CONST const Tensor& tokens,
                                            AD_CONST const Tensor& targets) {
  Tensor x = embed(w, tokens);
  for (const Block& layer : w.h) x = sharded_block(layer, x, w.heads);
  return share_of_loss(w, x, targets);
}

// This rank's weights for `tensor_loss`. Queries, keys and values are each cut by head.
inline Model sharded(Model w) {
  for (Block& layer : w.h) {
    layer.attn.c_attn = {shard(unflatten(layer.attn.c_attn.weight, 0, {3, -1}), 1),
                         shard(unflatten(layer.attn.c_attn.bias, 0, {3, -1}), 1)};
    layer.attn.c_proj.weight = shard(layer.attn.c_proj.weight, 1);
    layer.mlp.c_fc = {shard(layer.mlp.c_fc.weight, 0), shard(layer.mlp.c_fc.bias, 0)};
    layer.mlp.c_proj.weight = shard(layer.mlp.c_proj.weight, 1);
  }
  return w;
}

inline bool is_shard(const std::string& name) {
  return name.find(".c_") != std::string::npos && !name.ends_with("c_proj.bias");
}

constexpr gpt2::Config kSmall{.vocabulary = 96, .positions = 16, .width = 32, .heads = 4, .layers = 2};

AD_EXAMPLE(data_loss) auto data_example() {
  return std::tuple{gpt2::random_model(kSmall, 0.1), shard(ad::randint(96, {8, 12}), 0),
                    shard(ad::randint(96, {8, 12}), 0)};
}

AD_EXAMPLE(tensor_loss) auto tensor_example() {
  return std::tuple{sharded(gpt2::random_model(kSmall, 0.1)), ad::randint(96, {3, 12}),
                    ad::randint(96, {3, 12})};
}

}  // namespace parallel
