// The gradient of a generated tangent function on tensors. The build generates slopes.ad.cpp from slopes.h.
#pragma once

#include "slopes.ad.h"
#ifdef __ADTOOL__
#include "slopes.ad.cpp"
#endif

namespace slopes {

AD_DIFFERENTIABLE inline Tensor slope(const Layer& w, AD_CONST const Tensor& x,
                                      AD_CONST const Layer& direction) {
  Tensor d_result;
  loss_jvp(w, x, direction, d_result);
  return d_result;
}

}  // namespace slopes
