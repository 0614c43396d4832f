// A low-rank layer with a broadcast, dropout and a softmax, whose result is not one number.
#pragma once

#include <ad/ad.h>

namespace mixer {

using ad::Tensor;

struct Model {
  Tensor down, up, scale;
};

AD_DIFFERENTIABLE inline Tensor loss(const Model& w, AD_CONST const Tensor& x,
                                     AD_CONST const Tensor& target) {
  Tensor narrowed = matmul(x, w.down);
  Tensor wide = matmul(narrowed, w.up);
  Tensor scaled = wide * w.scale;
  Tensor dropped = dropout(scaled, 0.25, 7);
  Tensor weights = softmax(dropped, -1);
  return weights * target;
}

AD_EXAMPLE(loss) auto loss_example() {
  using ad::randn;
  return std::tuple{Model{randn({7, 2}) / 2, randn({2, 11}) / 2, randn({11})}, randn({3, 5, 7}),
                    randn({3, 5, 11})};
}

}  // namespace mixer
