// A mixture of experts. Each token goes to the expert that its router favours, so every product's shape
// depends on the data.
#pragma once

#include <ad/ad.h>

#include <cmath>
#include <cstdint>
#include <numeric>
#include <vector>

namespace moe {

using ad::Tensor;

struct Expert {
  Tensor gate, up, down;
};

struct Layer {
  Tensor norm, router;
  std::vector<Expert> experts;
};

struct Model {
  std::vector<Layer> layers;
};

struct Routing {
  Tensor order;  // the tokens, sorted by expert
  Tensor rank;   // of each token in that order
  std::vector<std::int64_t> counts;
};

AD_CONST inline Routing route(const Tensor& choice, std::size_t experts) {
  const auto chosen = ad::to_vector<std::int64_t>(choice);
  std::vector<std::int64_t> counts(experts), next(experts), order(chosen.size()), rank(chosen.size());
  for (const std::int64_t expert : chosen) ++counts[expert];
  std::exclusive_scan(counts.begin(), counts.end(), next.begin(), std::int64_t{0});
  for (std::int64_t token = 0; token < std::ssize(chosen); ++token) {
    rank[token] = next[chosen[token]]++;
    order[rank[token]] = token;
  }
  const ad::Shape shape(choice.numel());
  return {ad::tensor(order, shape, choice.options()), ad::tensor(rank, shape, choice.options()), counts};
}

inline Tensor expert(const Expert& w, const Tensor& x) {
  Tensor gated = silu(linear(x, w.gate)) * linear(x, w.up);
  return linear(gated, w.down);
}

inline Tensor layer(const Layer& w, const Tensor& x) {
  Tensor normed = rms_norm(x, w.norm, 1e-5);
  Tensor affinity = softmax(linear(normed, w.router), -1);
  Tensor choice = argmax(affinity, -1, true);
  Routing routing = route(choice, w.experts.size());
  Tensor sorted = index_select(normed, 0, routing.order);
  std::vector<Tensor> shares = split_with_sizes(sorted, routing.counts);
  std::vector<Tensor> answers;
  answers.reserve(shares.size());
  for (std::size_t e = 0; e < shares.size(); ++e) answers.push_back(expert(w.experts[e], shares[e]));
  Tensor answer = index_select(ad::cat(answers), 0, routing.rank);
  return x + gather(affinity, 1, choice) * answer;
}

// `tokens` and `target` are [count, width].
AD_DIFFERENTIABLE inline Tensor loss(const Model& w, AD_CONST const Tensor& tokens,
                                     AD_CONST const Tensor& target) {
  Tensor x = tokens;
  for (const Layer& each : w.layers) x = layer(each, x);
  return mse_loss(x, target);
}

inline Model random_model(int width, int hidden, int experts, int layers) {
  const auto dense = [](int in, int out) { return ad::randn({out, in}) / std::sqrt(in); };
  Model w;
  for (int i = 0; i < layers; ++i) {
    w.layers.push_back({1 + 0.1 * ad::randn({width}), dense(width, experts), {}});
    for (int e = 0; e < experts; ++e)
      w.layers[i].experts.push_back({dense(width, hidden), dense(width, hidden), dense(hidden, width)});
  }
  return w;
}

AD_EXAMPLE(loss) auto loss_example() {
  return std::tuple{random_model(8, 12, 3, 2), ad::randn({20, 8}), ad::randn({20, 8})};
}

}  // namespace moe
