// A Llama-style transformer: RMS norm, rotary positions and SwiGLU.
#pragma once

#include <ad/ad.h>

#include <vector>

namespace llama {

using ad::Tensor;

struct Block {
  Tensor norm_1, qkv, proj;
  Tensor norm_2, gate, up, down;
};

struct Model {
  Tensor wte;
  std::vector<Block> blocks;
  Tensor norm;
  AD_CONST Tensor cos;  // [positions, width / heads / 2]
  AD_CONST Tensor sin;
  int heads = 0;
};

inline constexpr double kEpsilon = 1e-5;

// [batch, length, width] becomes [batch, heads, length, width / heads].
inline Tensor split_heads(const Tensor& x, int heads) {
  Tensor by_head = unflatten(x, 2, {heads, -1});
  return transpose(by_head, 1, 2);
}

inline Tensor rotate(const Tensor& x, const Tensor& cos, const Tensor& sin) {
  auto [low, high] = ad::chunk<2>(x, -1);
  Tensor rotated_low = low * cos - high * sin;
  Tensor rotated_high = high * cos + low * sin;
  return ad::cat({rotated_low, rotated_high}, -1);
}

inline Tensor self_attention(const Block& w, const Tensor& x, const Tensor& cos, const Tensor& sin,
                             int heads) {
  Tensor qkv = linear(x, w.qkv);
  auto [q, k, v] = ad::chunk<3>(qkv, 2);
  Tensor queries = rotate(split_heads(q, heads), cos, sin);
  Tensor keys = rotate(split_heads(k, heads), cos, sin);
  Tensor values = split_heads(v, heads);
  Tensor attended = scaled_dot_product_attention(queries, keys, values, {.is_causal = true});
  Tensor by_position = transpose(attended, 1, 2);
  Tensor merged = flatten(by_position, 2);
  return linear(merged, w.proj);
}

inline Tensor swiglu(const Block& w, const Tensor& x) {
  Tensor gate = linear(x, w.gate);
  Tensor opened = silu(gate);
  Tensor up = linear(x, w.up);
  Tensor gated = opened * up;
  return linear(gated, w.down);
}

inline Tensor block(const Block& w, const Tensor& x, const Tensor& cos, const Tensor& sin, int heads) {
  Tensor attention_input = rms_norm(x, w.norm_1, kEpsilon);
  Tensor attention_output = self_attention(w, attention_input, cos, sin, heads);
  Tensor mixed = x + attention_output;
  Tensor swiglu_input = rms_norm(mixed, w.norm_2, kEpsilon);
  Tensor swiglu_output = swiglu(w, swiglu_input);
  return mixed + swiglu_output;
}

// `tokens` and `targets` are [batch, length]. The output layer shares the token embedding.
AD_DIFFERENTIABLE inline Tensor loss(const Model& w, AD_CONST const Tensor& tokens,
                                     AD_CONST const Tensor& targets) {
  Tensor cos = narrow(w.cos, 0, 0, tokens.size(1));
  Tensor sin = narrow(w.sin, 0, 0, tokens.size(1));
  Tensor x = embedding(tokens, w.wte);
  for (const Block& layer : w.blocks) x = block(layer, x, cos, sin, w.heads);
  Tensor normed = rms_norm(x, w.norm, kEpsilon);
  Tensor rows = flatten(normed, 0, 1);
  Tensor logits = linear(rows, w.wte);
  return cross_entropy(logits, flatten(targets));
}

struct Config {
  int vocabulary, positions, width, heads, layers, hidden;
};

inline Model random_model(const Config& config, double deviation = 0.02) {
  const int width = config.width, hidden = config.hidden, pairs = width / config.heads / 2;
  const auto noise = [&](const ad::Shape& shape) { return deviation * ad::randn(shape); };
  const Tensor frequencies = pow(10000.0, ad::arange(pairs, ad::kFloat32) / -pairs);
  const Tensor angles = unsqueeze(ad::arange(config.positions, ad::kFloat32), 1) * frequencies;

  Model w{.wte = noise({config.vocabulary, width}),
          .blocks = {},
          .norm = 1 + noise({width}),
          .cos = to(cos(angles), ad::default_dtype()),
          .sin = to(sin(angles), ad::default_dtype()),
          .heads = config.heads};
  for (int i = 0; i < config.layers; ++i) {
    w.blocks.push_back({.norm_1 = 1 + noise({width}),
                        .qkv = noise({3 * width, width}),
                        .proj = noise({width, width}),
                        .norm_2 = 1 + noise({width}),
                        .gate = noise({hidden, width}),
                        .up = noise({hidden, width}),
                        .down = noise({width, hidden})});
  }
  return w;
}

AD_EXAMPLE(loss) auto loss_example() {
  const Config config{.vocabulary = 96, .positions = 24, .width = 64, .heads = 2, .layers = 2, .hidden = 80};
  return std::tuple{random_model(config, 0.1), ad::randint(96, {3, 16}), ad::randint(96, {3, 16})};
}

}  // namespace llama
