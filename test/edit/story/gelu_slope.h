// GELU's backward pass as one loop.
#pragma once

#include <ad/ad.h>

inline ad::Tensor times_gelu_slope_reference(const ad::Tensor& x, const ad::Tensor& d_y) {
  ad::Tensor d_x;
  gelu_backward(x, ad::Gelu::kTanh, d_y, d_x);
  return d_x;
}

AD_FUSION_OF(times_gelu_slope_reference)
ad::Tensor times_gelu_slope(const ad::Tensor& x, const ad::Tensor& d_y);
