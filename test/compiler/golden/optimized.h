#pragma once

#include <ad/ad.h>

namespace optimized {

using ad::Tensor;

struct Layer {
  Tensor gain, up, down;
};

inline Tensor mish(const Tensor& x) {
  return x * tanh(softplus(x));
}

AD_DIFFERENTIABLE inline Tensor layer(const Layer& w, const Tensor& x) {
  Tensor scale = rsqrt(mean(square(x), -1, true) + 1e-5);
  Tensor normed = x * scale * w.gain;
  auto [gate, value] = ad::chunk<2>(linear(normed, w.up), -1);
  Tensor gated = mish(gate) * value;
  return x + linear(gated, w.down);
}

AD_EXAMPLE(layer) auto example() {
  return std::tuple{Layer{ad::randn({5}), ad::randn({14, 5}), ad::randn({5, 7})}, ad::randn({3, 5})};
}

}  // namespace optimized
