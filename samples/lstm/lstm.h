// An LSTM cell, spelled out in tensor operations and looped over time.
#pragma once

#include <ad/ad.h>

#include <cmath>

namespace lstm {

using ad::Tensor;

struct Model {
  Tensor input, hidden, bias;
};

// `xs` is [time, batch, width], and `target` is the last hidden state that is wanted.
AD_DIFFERENTIABLE inline Tensor loss(const Model& w, AD_CONST const Tensor& xs,
                                     AD_CONST const Tensor& target) {
  Tensor h = zeros_like(target);
  Tensor c = zeros_like(target);
  for (int t = 0; t < xs.size(0); ++t) {
    Tensor x = select(xs, 0, t);
    Tensor gates = linear(x, w.input, w.bias) + linear(h, w.hidden);
    auto [i, f, g, o] = ad::chunk<4>(gates, 1);
    Tensor input_gate = sigmoid(i);
    Tensor forget_gate = sigmoid(f);
    Tensor candidate = tanh(g);
    Tensor output_gate = sigmoid(o);
    Tensor kept = forget_gate * c;
    Tensor added = input_gate * candidate;
    c = kept + added;
    Tensor squashed = tanh(c);
    h = output_gate * squashed;
  }
  return mse_loss(h, target);
}

inline Model random_model(int width) {
  const auto noise = [&](const ad::Shape& shape) { return ad::randn(shape) / std::sqrt(width); };
  return {noise({4 * width, width}), noise({4 * width, width}), noise({4 * width})};
}

AD_EXAMPLE(loss) auto loss_example() {
  return std::tuple{random_model(8), ad::randn({5, 3, 8}), ad::randn({3, 8})};
}

}  // namespace lstm
