// The tangents of the functions that treat each element alone. See tangent_rules.h.
#pragma once

#include <cstdint>
#include <numbers>

#include "ad/detail/tangents/terms.h"
#include "ad/ops/activation.h"
#include "ad/ops/compare.h"
#include "ad/ops/math.h"

namespace ad::detail::library_models {

AD_RULE(ad::exp)
inline Tensor exp_jvp(const Tensor& result, const Tensor& d_x) {
  if (!d_x.defined()) return {};
  return d_x * result;
}

AD_RULE(ad::expm1)
inline Tensor expm1_jvp(const Tensor& result, const Tensor& d_x) {
  if (!d_x.defined()) return {};
  return d_x * (result + 1);
}

AD_RULE(ad::sqrt)
inline Tensor sqrt_jvp(const Tensor& result, const Tensor& d_x) {
  if (!d_x.defined()) return {};
  return d_x / (2 * result);
}

AD_RULE(ad::rsqrt)
inline Tensor rsqrt_jvp(const Tensor& result, const Tensor& d_x) {
  if (!d_x.defined()) return {};
  return d_x * (-0.5 * pow(result, 3));
}

AD_RULE(ad::reciprocal)
inline Tensor reciprocal_jvp(const Tensor& result, const Tensor& d_x) {
  if (!d_x.defined()) return {};
  return -d_x * square(result);
}

AD_RULE(ad::log)
inline Tensor log_jvp(const Tensor& x, const Tensor& d_x) {
  if (!d_x.defined()) return {};
  return d_x / x;
}

AD_RULE(ad::log1p)
inline Tensor log1p_jvp(const Tensor& x, const Tensor& d_x) {
  if (!d_x.defined()) return {};
  return d_x / (x + 1);
}

AD_RULE(ad::abs)
inline Tensor abs_jvp(const Tensor& x, const Tensor& d_x) {
  if (!d_x.defined()) return {};
  return d_x * sign(x);
}

AD_RULE(ad::square)
inline Tensor square_jvp(const Tensor& x, const Tensor& d_x) {
  if (!d_x.defined()) return {};
  return d_x * (2 * x);
}

AD_RULE(ad::sin)
inline Tensor sin_jvp(const Tensor& x, const Tensor& d_x) {
  if (!d_x.defined()) return {};
  return d_x * cos(x);
}

AD_RULE(ad::cos)
inline Tensor cos_jvp(const Tensor& x, const Tensor& d_x) {
  if (!d_x.defined()) return {};
  return -d_x * sin(x);
}

AD_RULE(ad::erf)
inline Tensor erf_jvp(const Tensor& x, const Tensor& d_x) {
  if (!d_x.defined()) return {};
  return d_x * (2 * std::numbers::inv_sqrtpi * exp(-square(x)));
}

// All of the tangent where `own` is the larger, and half of it at a tie.
inline Tensor share_of_larger(const Tensor& own, const Tensor& other, const Tensor& tangent) {
  if (!tangent.defined()) return {};
  return where(own < other, 0.0, where(own == other, tangent / 2, tangent));
}

AD_RULE(ad::maximum)
inline Tensor maximum_jvp(const Tensor& a, const Tensor& b, const Tensor& result, const Tensor& d_a,
                          const Tensor& d_b) {
  const Tensor by_a = share_of_larger(a, b, d_a);
  return tangent_like(add_tangents(by_a, share_of_larger(b, a, d_b)), result);
}

AD_RULE(ad::minimum)
inline Tensor minimum_jvp(const Tensor& a, const Tensor& b, const Tensor& result, const Tensor& d_a,
                          const Tensor& d_b) {
  return maximum_jvp(b, a, result, d_a, d_b);
}

AD_RULE(ad::clamp)
inline Tensor clamp_jvp(const Tensor& x, double min, double max, const Tensor& d_x) {
  if (!d_x.defined()) return {};
  return where(logical_and(x >= min, x <= max), d_x, 0.0);
}

AD_RULE(ad::clamp_min)
inline Tensor clamp_min_jvp(const Tensor& x, double min, const Tensor& d_x) {
  if (!d_x.defined()) return {};
  return where(x >= min, d_x, 0.0);
}

AD_RULE(ad::clamp_max)
inline Tensor clamp_max_jvp(const Tensor& x, double max, const Tensor& d_x) {
  if (!d_x.defined()) return {};
  return where(x <= max, d_x, 0.0);
}

AD_RULE(ad::tanh)
inline Tensor tanh_jvp(const Tensor& result, const Tensor& d_x) {
  if (!d_x.defined()) return {};
  return d_x * (1 - square(result));
}

AD_RULE(ad::sigmoid)
inline Tensor sigmoid_jvp(const Tensor& result, const Tensor& d_x) {
  if (!d_x.defined()) return {};
  return d_x * (result * (1 - result));
}

AD_RULE(ad::relu)
inline Tensor relu_jvp(const Tensor& result, const Tensor& d_x) {
  if (!d_x.defined()) return {};
  return where(result <= 0, 0.0, d_x);
}

AD_RULE(ad::silu)
inline Tensor silu_jvp(const Tensor& x, const Tensor& d_x) {
  if (!d_x.defined()) return {};
  const Tensor gate = sigmoid(x);
  return d_x * (gate * (1 + x * (1 - gate)));
}

AD_RULE(ad::gelu)
inline Tensor gelu_jvp(const Tensor& x, Gelu approximate, const Tensor& d_x) {
  if (!d_x.defined()) return {};
  const Tensor squared = square(x);
  if (approximate == Gelu::kExact) {
    const Tensor cdf = (1 + erf(x / std::numbers::sqrt2)) / 2;
    const Tensor pdf = exp(squared / -2) * (std::numbers::inv_sqrtpi / std::numbers::sqrt2);
    return d_x * (cdf + x * pdf);
  }
  const double scale = 2 * std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
  const Tensor gate = sigmoid(x * (scale + scale * 0.044715 * squared));
  const Tensor slope = scale + 3 * scale * 0.044715 * squared;
  return d_x * (gate * (1 + x * (1 - gate) * slope));
}

AD_RULE(ad::leaky_relu)
inline Tensor leaky_relu_jvp(const Tensor& x, double negative_slope, const Tensor& d_x) {
  if (!d_x.defined()) return {};
  return where(x > 0, d_x, d_x * negative_slope);
}

AD_RULE(ad::elu)
inline Tensor elu_jvp(const Tensor& x, double alpha, const Tensor& d_x) {
  if (!d_x.defined()) return {};
  return where(x > 0, d_x, d_x * (alpha * exp(clamp_max(x, 0))));
}

AD_RULE(ad::softplus)
inline Tensor softplus_jvp(const Tensor& x, double beta, double threshold, const Tensor& d_x) {
  if (!d_x.defined()) return {};
  const Tensor scaled = x * beta;
  return where(scaled > threshold, d_x, d_x * sigmoid(scaled));
}

AD_RULE(ad::dropout)
inline Tensor dropout_jvp(double p, std::uint64_t seed, const Tensor& d_x) {
  if (!d_x.defined()) return {};
  return dropout(d_x, p, seed);
}

AD_RULE(ad::where)
inline Tensor where_jvp(const Tensor& condition, const Tensor& a, const Tensor& b, const Tensor& d_a,
                        const Tensor& d_b) {
  if (!d_a.defined() && !d_b.defined()) return {};
  const Tensor if_true = dense_tangent(d_a, a);
  return where(condition, if_true, dense_tangent(d_b, b));
}

AD_RULE(ad::where)
inline Tensor where_scalar_jvp(const Tensor& condition, const Tensor& d_x) {
  if (!d_x.defined()) return {};
  return where(condition, d_x, 0.0);
}

AD_RULE(ad::where)
inline Tensor scalar_where_jvp(const Tensor& condition, const Tensor& d_y) {
  if (!d_y.defined()) return {};
  return where(condition, 0.0, d_y);
}

AD_RULE(ad::masked_fill)
inline Tensor masked_fill_jvp(const Tensor& mask, const Tensor& d_x) {
  if (!d_x.defined()) return {};
  return masked_fill(d_x, mask, 0);
}

AD_RULE(ad::tril)
inline Tensor tril_jvp(std::int64_t diagonal, const Tensor& d_x) {
  if (!d_x.defined()) return {};
  return tril(d_x, diagonal);
}

AD_RULE(ad::triu)
inline Tensor triu_jvp(std::int64_t diagonal, const Tensor& d_x) {
  if (!d_x.defined()) return {};
  return triu(d_x, diagonal);
}

}  // namespace ad::detail::library_models
