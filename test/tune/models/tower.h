// Three blocks of tensor code, with random numbers and a result that takes a seed.
#pragma once

#include <ad/ad.h>

using ad::Tensor;

inline Tensor block(const Tensor& x, const Tensor& w) {
  return tanh(matmul(x, w));
}

AD_DIFFERENTIABLE inline Tensor tower(const Tensor& w, Tensor x) {
  for (int i = 0; i < 3; ++i) x = block(x, w);
  return x * rand_like(x);
}

AD_EXAMPLE(tower) auto small() {
  return std::tuple{ad::randn({6, 6}) / 3, ad::randn({5, 6})};
}

inline auto large() {
  return std::tuple{ad::randn({24, 24}) / 5, ad::randn({20, 24})};
}
