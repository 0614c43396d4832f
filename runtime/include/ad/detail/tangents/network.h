// The tangents of products, norms, convolution and pooling. See tangent_rules.h.
#pragma once

#include <limits>

#include "ad/detail/tangents/terms.h"
#include "ad/ops/convolution.h"
#include "ad/ops/index.h"
#include "ad/ops/math.h"
#include "ad/ops/normalize.h"
#include "ad/ops/product.h"
#include "ad/ops/reduce.h"

namespace ad::detail::library_models {

AD_RULE(ad::matmul)
inline Tensor matmul_jvp(const Tensor& a, const Tensor& b, const Tensor& d_a, const Tensor& d_b) {
  Tensor tangent;
  if (d_a.defined()) tangent = matmul(d_a, b);
  if (d_b.defined()) tangent = add_tangents(tangent, matmul(a, d_b));
  return tangent;
}

AD_RULE(ad::linear)
inline Tensor linear_jvp(const Tensor& x, const Tensor& weight, const Tensor& result, const Tensor& d_x,
                         const Tensor& d_weight, const Tensor& d_bias) {
  Tensor tangent;
  if (d_weight.defined()) {
    tangent = linear(x, d_weight, d_bias);
  } else {
    tangent = tangent_like(d_bias, result);
  }
  if (d_x.defined()) tangent = add_tangents(tangent, linear(d_x, weight));
  return tangent;
}

AD_RULE(ad::conv2d)
inline Tensor conv2d_jvp(const Tensor& x, const Tensor& weight, const Conv2dOptions& options,
                         const Tensor& result, const Tensor& d_x, const Tensor& d_weight,
                         const Tensor& d_bias) {
  Tensor tangent;
  if (d_weight.defined()) {
    tangent = conv2d(x, d_weight, d_bias, options);
  } else if (d_bias.defined()) {
    tangent = expand(reshape(d_bias, {d_bias.numel(), 1, 1}), result.shape());
  }
  if (d_x.defined()) tangent = add_tangents(tangent, conv2d(d_x, weight, {}, options));
  return tangent;
}

AD_RULE(ad::max_pool2d)
inline Tensor max_pool2d_jvp(const Tensor& x, Size2d kernel_size, Size2d stride, Size2d padding,
                             const Tensor& result, const Tensor& d_x) {
  if (!d_x.defined()) return {};
  const Tensor pixels = max_pool2d_pixels(x, kernel_size, stride, padding);
  return reshape(gather(flatten(d_x, -2), -1, flatten(pixels, -2)), result.shape());
}

AD_RULE(ad::avg_pool2d)
inline Tensor avg_pool2d_jvp(Size2d kernel_size, Size2d stride, Size2d padding, const Tensor& d_x) {
  if (!d_x.defined()) return {};
  return avg_pool2d(d_x, kernel_size, stride, padding);
}

// Of `weight * x / rms(x)`, where a row is the last `dims` dimensions.
inline Tensor norm_tangent(bool is_centered, int dims, const Tensor& x, const Tensor& weight, double eps,
                           const Tensor& d_x, const Tensor& d_weight) {
  Tensor rows = flatten(widen(x), -dims);
  if (is_centered) rows = rows - mean(rows, -1, true);
  const Tensor scale = rsqrt(mean(square(rows), -1, true) + eps);
  const Tensor normal = rows * scale;
  Tensor tangent;
  if (d_x.defined()) {
    Tensor d_rows = flatten(widen(d_x), -dims);
    if (is_centered) d_rows = d_rows - mean(d_rows, -1, true);
    tangent = reshape((d_rows - normal * mean(normal * d_rows, -1, true)) * scale, x.shape());
    if (weight.defined()) tangent = tangent * weight;
  }
  return add_tangents(tangent, scale_tangent(d_weight, reshape(normal, x.shape())));
}

AD_RULE(ad::layer_norm)
inline Tensor layer_norm_jvp(const Tensor& x, const Tensor& weight, const Tensor& bias, double eps,
                             const Tensor& d_x, const Tensor& d_weight, const Tensor& d_bias) {
  int dims = 1;
  if (bias.defined()) dims = bias.dim();
  if (weight.defined()) dims = weight.dim();
  return tangent_like(add_tangents(norm_tangent(true, dims, x, weight, eps, d_x, d_weight), d_bias), x);
}

AD_RULE(ad::rms_norm)
inline Tensor rms_norm_jvp(const Tensor& x, const Tensor& weight, double eps, const Tensor& d_x,
                           const Tensor& d_weight) {
  if (eps < 0) {
    eps = x.dtype() == kFloat64 ? std::numeric_limits<double>::epsilon()
                                : std::numeric_limits<float>::epsilon();
  }
  const int dims = weight.defined() ? weight.dim() : 1;
  return tangent_like(norm_tangent(false, dims, x, weight, eps, d_x, d_weight), x);
}

}  // namespace ad::detail::library_models
