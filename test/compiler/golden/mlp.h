// Tensors in a struct.
#pragma once

#include <ad/ad.h>

using ad::Tensor;

struct Mlp {
  Tensor up, up_bias, down, down_bias;
};

AD_DIFFERENTIABLE inline Tensor mlp(const Mlp& w, const Tensor& x) {
  Tensor hidden = linear(x, w.up, w.up_bias);
  Tensor activated = gelu(hidden);
  return x + linear(activated, w.down, w.down_bias);
}

AD_EXAMPLE(mlp) auto mlp_example() {
  using ad::randn;
  return std::tuple{Mlp{randn({16, 4}), randn({16}), randn({4, 16}), randn({4})}, randn({3, 4})};
}
