// The tangents of arithmetic and powers. See tangent_rules.h.
#pragma once

#include <cmath>

#include "ad/detail/tangents/terms.h"
#include "ad/ops/compare.h"
#include "ad/ops/math.h"

namespace ad::detail::library_models {

AD_RULE(ad::Tensor::item)
inline double item_jvp(const Tensor& d_self) {
  if (!d_self.defined()) return 0;
  return d_self.item();
}

AD_RULE(ad::full)
inline Tensor full_jvp(const Tensor& result, double d_value) {
  if (!result.is_floating_point()) return {};
  return full(result.shape(), d_value, result.options());
}

AD_RULE(ad::operator+)
inline Tensor add_jvp(const Tensor& result, const Tensor& d_a, const Tensor& d_b) {
  return tangent_like(add_tangents(d_a, d_b), result);
}

AD_RULE(ad::operator-)
inline Tensor sub_jvp(const Tensor& result, const Tensor& d_a, const Tensor& d_b) {
  return tangent_like(subtract_tangents(d_a, d_b), result);
}

AD_RULE(ad::operator*)
inline Tensor mul_jvp(const Tensor& a, const Tensor& b, const Tensor& d_a, const Tensor& d_b) {
  const Tensor by_a = scale_tangent(d_a, b);
  return add_tangents(by_a, scale_tangent(d_b, a));
}

AD_RULE(ad::operator/)
inline Tensor div_jvp(const Tensor& b, const Tensor& result, const Tensor& d_a, const Tensor& d_b) {
  const Tensor numerator = subtract_tangents(d_a, scale_tangent(d_b, result));
  if (!numerator.defined()) return {};
  return numerator / b;
}

AD_RULE(ad::operator-)
inline Tensor neg_jvp(const Tensor& d_input) {
  if (!d_input.defined()) return {};
  return -d_input;
}

AD_RULE(ad::operator+)
inline Tensor add_scalar_jvp(const Tensor& d_x) {
  return d_x;
}

// A rule with `d_scalar` has no shortcut for zero, where the tangent still has a derivative of its own.
AD_RULE(ad::operator+)
inline Tensor add_variable_jvp(const Tensor& result, const Tensor& d_x, double d_scalar) {
  return add_tangents(d_x, full_jvp(result, d_scalar));
}

AD_RULE(ad::operator-)
inline Tensor sub_scalar_jvp(const Tensor& d_x) {
  return d_x;
}

AD_RULE(ad::operator-)
inline Tensor sub_variable_jvp(const Tensor& result, const Tensor& d_x, double d_scalar) {
  return subtract_tangents(d_x, full_jvp(result, d_scalar));
}

AD_RULE(ad::operator-)
inline Tensor scalar_sub_jvp(const Tensor& d_y) {
  if (!d_y.defined()) return {};
  return -d_y;
}

AD_RULE(ad::operator-)
inline Tensor variable_sub_jvp(const Tensor& result, double d_scalar, const Tensor& d_y) {
  return subtract_tangents(full_jvp(result, d_scalar), d_y);
}

AD_RULE(ad::operator*)
inline Tensor mul_scalar_jvp(double scalar, const Tensor& d_x) {
  if (!d_x.defined()) return {};
  return d_x * scalar;
}

AD_RULE(ad::operator*)
inline Tensor mul_variable_jvp(const Tensor& x, double scalar, const Tensor& d_x, double d_scalar) {
  const Tensor by_x = mul_scalar_jvp(scalar, d_x);
  return add_tangents(by_x, x * d_scalar);
}

AD_RULE(ad::operator/)
inline Tensor div_scalar_jvp(double scalar, const Tensor& d_x) {
  if (!d_x.defined()) return {};
  return d_x / scalar;
}

AD_RULE(ad::operator/)
inline Tensor div_variable_jvp(double scalar, const Tensor& result, const Tensor& d_x, double d_scalar) {
  return subtract_tangents(d_x, result * d_scalar) / scalar;
}

AD_RULE(ad::operator/)
inline Tensor scalar_div_jvp(const Tensor& y, const Tensor& result, const Tensor& d_y) {
  if (!d_y.defined()) return {};
  return -d_y * result / y;
}

AD_RULE(ad::operator/)
inline Tensor variable_div_jvp(const Tensor& y, const Tensor& result, double d_scalar, const Tensor& d_y) {
  const Tensor by_scalar = full_jvp(result, d_scalar);
  return subtract_tangents(by_scalar, scale_tangent(d_y, result)) / y;
}

// At a base of zero, operands are replaced and not results, so that no infinity reaches a second derivative.
AD_RULE(ad::pow)
inline Tensor pow_jvp(const Tensor& a, const Tensor& b, const Tensor& result, const Tensor& d_a,
                      const Tensor& d_b) {
  Tensor tangent;
  if (d_a.defined()) {
    const Tensor exponent = where(logical_and(a == 0, b == 0), 0.0, b - 1.0);
    tangent = d_a * (b * pow(a, exponent));
  }
  if (d_b.defined()) {
    const Tensor base = where(logical_and(a == 0, b >= 0), 1.0, to(a, result.dtype()));
    tangent = add_tangents(tangent, d_b * (result * log(base)));
  }
  return tangent_like(tangent, result);
}

AD_RULE(ad::pow)
inline Tensor pow_scalar_jvp(const Tensor& x, double scalar, const Tensor& d_x) {
  if (!d_x.defined() || scalar == 0) return {};
  return d_x * (scalar * pow(x, scalar - 1));
}

AD_RULE(ad::pow)
inline Tensor pow_variable_jvp(const Tensor& x, double scalar, const Tensor& result, const Tensor& d_x,
                               double d_scalar) {
  const Tensor exponent = full_like(result, scalar);
  return pow_jvp(x, exponent, result, d_x, full_jvp(result, d_scalar));
}

AD_RULE(ad::pow)
inline Tensor scalar_pow_jvp(double scalar, const Tensor& result, const Tensor& d_y) {
  if (!d_y.defined() || scalar == 0) return {};
  return d_y * (result * std::log(scalar));
}

}  // namespace ad::detail::library_models
