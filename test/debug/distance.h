// A model whose gradient is NaN where the two points meet, and whose value is for a negative scale.
#pragma once

#include <ad/ad.h>

inline ad::Tensor length(const ad::Tensor& gap) {
  ad::Tensor squares = sum(gap * gap);
  ad::Tensor root = sqrt(squares);
  return root;
}

AD_DIFFERENTIABLE inline ad::Tensor distance(const ad::Tensor& a, const ad::Tensor& b,
                                             const ad::Tensor& scale) {
  ad::Tensor weight = log(scale);
  ad::Tensor apart = length(a - b);
  return apart * weight;
}
