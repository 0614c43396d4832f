#include "gelu_slope.h"

#include <cmath>
#include <cstdint>
#include <numbers>

ad::Tensor times_gelu_slope(const ad::Tensor& x, const ad::Tensor& d_y) {
  const auto fits = [&](const ad::Tensor& each) {
    return each.device() == ad::kCpu && each.dtype() == ad::kFloat32 && each.is_contiguous() &&
           each.shape() == x.shape();
  };
  if (!fits(x) || !fits(d_y)) return times_gelu_slope_reference(x, d_y);
  ad::Tensor d_x = ad::empty_like(x);
  const float* values = x.data<float>();
  const float* seeds = d_y.data<float>();
  float* out = d_x.mutable_data<float>();
  const double scale = std::sqrt(2 / std::numbers::pi);
  for (std::int64_t i = 0; i < x.numel(); ++i) {
    const double v = values[i];
    const double t = std::tanh(scale * (v + 0.044715 * v * v * v));
    out[i] =
        static_cast<float>(seeds[i] * 0.5 * (1 + t + v * (1 - t * t) * scale * (1 + 3 * 0.044715 * v * v)));
  }
  return d_x;
}
