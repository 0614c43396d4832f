// Tensor functions with each kind of parameter and result that the verifier binds.
#pragma once

#include <ad/ad.h>

#include <vector>

using ad::Tensor;

struct Layer {
  Tensor weight, bias;
};

struct Network {
  std::vector<Layer> layers;
  AD_CONST Tensor mask;
};

AD_DIFFERENTIABLE inline Tensor loss(const Network& w, Tensor x, AD_CONST const Tensor& target) {
  for (const Layer& layer : w.layers) {
    Tensor hidden = linear(x, layer.weight, layer.bias);
    x = x + tanh(hidden) * w.mask + ad::ones({4});
  }
  return cross_entropy(x, target);
}

AD_EXAMPLE(loss) auto loss_example() {
  const auto layer = [] { return Layer{ad::randn({4, 4}), ad::randn({4})}; };
  return std::tuple{Network{{layer(), layer()}, ad::rand({4})}, ad::randn({3, 4}), ad::randint(4, {3})};
}

struct Moments {
  Tensor first, second;
};

AD_DIFFERENTIABLE inline Moments moments(const Tensor& x) {
  return Moments{mean(x, 0), mean(x * x, 0)};
}

AD_EXAMPLE(moments) auto moments_example() {
  return std::tuple{ad::randn({5, 2})};
}

AD_DIFFERENTIABLE inline void advance(Tensor& state, const Tensor& weight) {
  state = tanh(matmul(state, weight)) + state;
}

AD_EXAMPLE(advance) auto advance_example() {
  return std::tuple{ad::randn({2, 3}), ad::randn({3, 3})};
}

AD_DIFFERENTIABLE inline Tensor scaled(const Tensor& x, double scale) {
  return sin(x * scale);
}

AD_EXAMPLE(scaled) auto scaled_example() {
  return std::tuple{ad::randn({3}), 2};
}

inline Tensor cube(const Tensor& x) {
  return x * x * x;
}

AD_RULE(cube) inline void cube_backward(const Tensor& x, const Tensor& d_result, Tensor& d_x) {
  if (d_result.defined()) accumulate(d_x, 3.0 * x * x * d_result);
}

AD_DIFFERENTIABLE inline Tensor with_rule(const Tensor& x) {
  return cube(x);
}

AD_EXAMPLE(with_rule) auto with_rule_example() {
  return std::tuple{ad::randn({40})};
}
