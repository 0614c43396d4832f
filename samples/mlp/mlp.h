// A control policy so small that the overhead of each operation decides its speed.
#pragma once

#include <ad/ad.h>

#include <cmath>

namespace mlp {

using ad::Tensor;

struct Layer {
  Tensor weight, bias;
};

struct Model {
  Layer input, hidden, output;
};

AD_DIFFERENTIABLE inline Tensor loss(const Model& w, AD_CONST const Tensor& x,
                                     AD_CONST const Tensor& target) {
  Tensor first = tanh(linear(x, w.input.weight, w.input.bias));
  Tensor second = tanh(linear(first, w.hidden.weight, w.hidden.bias));
  Tensor action = linear(second, w.output.weight, w.output.bias);
  return mse_loss(action, target);
}

inline Model random_model(int inputs, int width, int outputs) {
  const auto layer = [](int in, int out) {
    return Layer{ad::randn({out, in}) / std::sqrt(in), ad::randn({out}) / std::sqrt(in)};
  };
  return {layer(inputs, width), layer(width, width), layer(width, outputs)};
}

AD_EXAMPLE(loss) auto loss_example() {
  return std::tuple{random_model(6, 10, 4), ad::randn({5, 6}), ad::randn({5, 4})};
}

}  // namespace mlp
