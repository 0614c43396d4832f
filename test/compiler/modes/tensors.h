// Tensor models in which numbers carry derivatives too, and a rule of the user's on tensors.
#pragma once

#include <ad/ad.h>

namespace tensors {

using ad::Tensor;

Tensor cube(const Tensor& x);
AD_RULE(cube) inline void cube_backward(const Tensor& x, const Tensor& d_result, Tensor& d_x) {
  if (d_result.defined()) accumulate(d_x, 3 * x * x * d_result);
}
AD_RULE(cube) inline Tensor cube_jvp(const Tensor& x, const Tensor& d_x) {
  return d_x.defined() ? 3 * x * x * d_x : Tensor();
}

AD_DIFFERENTIABLE inline double mixed(const double* s) {
  const Tensor x = ad::tensor({0.5, 1.0, 1.5}, {3}, ad::kFloat64) * s[0] + ad::full({3}, s[1], ad::kFloat64);
  Tensor y = (x + s[2]) * (s[3] - x) - s[0];
  y /= s[1];
  y += s[2] / (2 + square(x));
  const double mean_y = mean(y).item();
  return sum(pow(1 + square(x), s[3]) * mean_y + cube(tanh(y))).item();
}

}  // namespace tensors
