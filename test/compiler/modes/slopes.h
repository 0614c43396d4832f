// A tensor model whose forward-mode output twice.h differentiates.
#pragma once

#include <ad/ad.h>

namespace slopes {

using ad::Tensor;

struct Layer {
  Tensor weight, bias;
};

AD_DIFFERENTIABLE inline Tensor loss(const Layer& w, AD_CONST const Tensor& x) {
  Tensor h = x;
  for (int i = 0; i < 2; ++i) h = gelu(linear(h, w.weight, w.bias));
  return mean(square(h));
}

}  // namespace slopes
