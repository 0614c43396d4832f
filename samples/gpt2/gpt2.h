// GPT-2. The fields have the names that they have in the published checkpoint.
#pragma once

#include <ad/ad.h>

#include <vector>

namespace gpt2 {

using ad::Tensor;

struct Embedding {
  Tensor weight;
};
struct Affine {
  Tensor weight, bias;
};
struct Attention {
  Affine c_attn, c_proj;
};
struct Mlp {
  Affine c_fc, c_proj;
};

struct Block {
  Affine ln_1, ln_2;
  Attention attn;
  Mlp mlp;
};

struct Model {
  Embedding wte, wpe;
  std::vector<Block> h;
  Affine ln_f;
  int heads = 0;
};

// [batch, length, width] becomes [batch, heads, length, width / heads].
inline Tensor split_heads(const Tensor& x, int heads) {
  Tensor by_head = unflatten(x, 2, {heads, -1});
  return transpose(by_head, 1, 2);
}

inline Tensor self_attention(const Attention& w, const Tensor& x, int heads) {
  Tensor qkv = linear(x, w.c_attn.weight, w.c_attn.bias);
  auto [q, k, v] = ad::chunk<3>(qkv, 2);
  Tensor queries = split_heads(q, heads);
  Tensor keys = split_heads(k, heads);
  Tensor values = split_heads(v, heads);
  Tensor attended = scaled_dot_product_attention(queries, keys, values, {.is_causal = true});
  Tensor by_position = transpose(attended, 1, 2);
  Tensor merged = flatten(by_position, 2);
  return linear(merged, w.c_proj.weight, w.c_proj.bias);
}

inline Tensor mlp(const Mlp& w, const Tensor& x) {
  Tensor hidden = linear(x, w.c_fc.weight, w.c_fc.bias);
  Tensor activated = gelu(hidden, ad::Gelu::kTanh);
  return linear(activated, w.c_proj.weight, w.c_proj.bias);
}

inline Tensor block(const Block& w, const Tensor& x, int heads) {
  Tensor attention_input = layer_norm(x, w.ln_1.weight, w.ln_1.bias);
  Tensor attention_output = self_attention(w.attn, attention_input, heads);
  Tensor mixed = x + attention_output;
  Tensor mlp_input = layer_norm(mixed, w.ln_2.weight, w.ln_2.bias);
  Tensor mlp_output = mlp(w.mlp, mlp_input);
  return mixed + mlp_output;
}

// `tokens` and `targets` are [batch, length]. The output layer shares the token embedding.
AD_DIFFERENTIABLE inline Tensor loss(const Model& w, AD_CONST const Tensor& tokens,
                                     AD_CONST const Tensor& targets) {
  Tensor words = embedding(tokens, w.wte.weight);
  Tensor positions = narrow(w.wpe.weight, 0, 0, tokens.size(1));
  Tensor x = words + positions;
  for (const Block& layer : w.h) x = block(layer, x, w.heads);
  Tensor normed = layer_norm(x, w.ln_f.weight, w.ln_f.bias);
  Tensor rows = flatten(normed, 0, 1);
  Tensor logits = linear(rows, w.wte.weight);
  return cross_entropy(logits, flatten(targets));
}

struct Config {
  int vocabulary, positions, width, heads, layers;
};

inline Model random_model(const Config& config, double deviation = 0.02) {
  const int width = config.width;
  const auto noise = [&](const ad::Shape& shape) { return deviation * ad::randn(shape); };
  const auto dense = [&](int in, int out) { return Affine{noise({out, in}), noise({out})}; };
  const auto norm = [&] { return Affine{1 + noise({width}), noise({width})}; };
  Model w{{noise({config.vocabulary, width})}, {noise({config.positions, width})}, {}, norm(), config.heads};
  for (int i = 0; i < config.layers; ++i) {
    w.h.push_back({norm(),
                   norm(),
                   {dense(width, 3 * width), dense(width, width)},
                   {dense(width, 4 * width), dense(4 * width, width)}});
  }
  return w;
}

AD_EXAMPLE(loss) auto loss_example() {
  const Config config{.vocabulary = 96, .positions = 24, .width = 64, .heads = 2, .layers = 2};
  return std::tuple{random_model(config, 0.1), ad::randint(96, {3, 16}), ad::randint(96, {3, 16})};
}

}  // namespace gpt2
