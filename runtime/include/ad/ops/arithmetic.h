// Arithmetic on tensors and numbers, with PyTorch's broadcasting and type promotion.
#pragma once

#include <cstdint>

#include "ad/ops/accumulate.h"
#include "ad/tensor.h"

namespace ad {

// A rule is matched to an overload by parameter names, so overloads with different derivatives differ in
// them.

Tensor operator+(const Tensor& a, const Tensor& b);
AD_RULE(operator+)
void add_backward(const Spec& a, const Spec& b, const Tensor& d_result, Adjoint d_a, Adjoint d_b);

Tensor operator-(const Tensor& a, const Tensor& b);
AD_RULE(operator-)
void sub_backward(const Spec& a, const Spec& b, const Tensor& d_result, Adjoint d_a, Adjoint d_b);

Tensor operator*(const Tensor& a, const Tensor& b);
AD_RULE(operator*)
void mul_backward(const Tensor& a, const Tensor& b, const Tensor& d_result, Adjoint d_a, Adjoint d_b);
AD_RULE(operator*)
void mul_left_backward(const Spec& a, const Tensor& b, const Tensor& d_result, Tensor& d_a);
AD_RULE(operator*)
void mul_right_backward(const Tensor& a, const Spec& b, const Tensor& d_result, Tensor& d_b);

// True division, of integers too.
Tensor operator/(const Tensor& a, const Tensor& b);
AD_RULE(operator/)
void div_backward(const Spec& a, const Tensor& b, const Tensor& result, const Tensor& d_result, Adjoint d_a,
                  Adjoint d_b);
AD_RULE(operator/)
void div_left_backward(const Spec& a, const Tensor& b, const Tensor& d_result, Tensor& d_a);

Tensor operator-(const Tensor& input);
AD_RULE(operator-) void neg_backward(const Tensor& d_result, Tensor& d_input);
inline Tensor neg(const Tensor& x) {
  return -x;
}

// The rules with `d_scalar` wait for the device.

Tensor operator+(const Tensor& x, double scalar);
Tensor operator+(double scalar, const Tensor& x);
AD_RULE(operator+) void add_scalar_backward(const Tensor& d_result, Tensor& d_x);
AD_RULE(operator+) void add_scalar_backward(const Tensor& d_result, Adjoint d_x, double& d_scalar);

Tensor operator-(const Tensor& x, double scalar);
AD_RULE(operator-) void sub_scalar_backward(const Tensor& d_result, Tensor& d_x);
AD_RULE(operator-) void sub_scalar_backward(const Tensor& d_result, Adjoint d_x, double& d_scalar);

Tensor operator-(double scalar, const Tensor& y);
AD_RULE(operator-) void scalar_sub_backward(const Tensor& d_result, Tensor& d_y);
AD_RULE(operator-) void scalar_sub_backward(const Tensor& d_result, double& d_scalar, Adjoint d_y);

Tensor operator*(const Tensor& x, double scalar);
Tensor operator*(double scalar, const Tensor& x);
AD_RULE(operator*) void mul_scalar_backward(double scalar, const Tensor& d_result, Tensor& d_x);
AD_RULE(operator*)
void mul_scalar_backward(const Tensor& x, double scalar, const Tensor& d_result, Adjoint d_x,
                         double& d_scalar);

Tensor operator/(const Tensor& x, double scalar);
AD_RULE(operator/) void div_scalar_backward(double scalar, const Tensor& d_result, Tensor& d_x);
AD_RULE(operator/)
void div_scalar_backward(const Tensor& x, double scalar, const Tensor& d_result, Adjoint d_x,
                         double& d_scalar);

Tensor operator/(double scalar, const Tensor& y);
AD_RULE(operator/)
void scalar_div_backward(const Tensor& y, const Tensor& result, const Tensor& d_result, Tensor& d_y);
AD_RULE(operator/)
void scalar_div_backward(const Tensor& y, const Tensor& result, const Tensor& d_result, double& d_scalar,
                         Adjoint d_y);

namespace detail {
// An int64 tensor with no dimensions, on the device of `like`.
AD_CONST Tensor integer_beside(const Tensor& like, std::int64_t value);
}  // namespace detail

// An integer leaves an integer tensor's dtype as it is, where a double would promote it. The rules above
// serve.
template <detail::Integer I>
Tensor operator+(const Tensor& x, I scalar) {
  if (x.is_floating_point()) return x + static_cast<double>(scalar);
  return x + detail::integer_beside(x, scalar);
}
template <detail::Integer I>
Tensor operator+(I scalar, const Tensor& x) {
  return x + scalar;
}
template <detail::Integer I>
Tensor operator-(const Tensor& x, I scalar) {
  if (x.is_floating_point()) return x - static_cast<double>(scalar);
  return x - detail::integer_beside(x, scalar);
}
template <detail::Integer I>
Tensor operator-(I scalar, const Tensor& y) {
  if (y.is_floating_point()) return static_cast<double>(scalar) - y;
  return detail::integer_beside(y, scalar) - y;
}
template <detail::Integer I>
Tensor operator*(const Tensor& x, I scalar) {
  if (x.is_floating_point()) return x * static_cast<double>(scalar);
  return x * detail::integer_beside(x, scalar);
}
template <detail::Integer I>
Tensor operator*(I scalar, const Tensor& x) {
  return x * scalar;
}

// These rebind the handle. Other handles to the old value keep it.
inline Tensor& operator+=(Tensor& a, const Tensor& b) {
  a = a + b;
  return a;
}
inline Tensor& operator-=(Tensor& a, const Tensor& b) {
  a = a - b;
  return a;
}
inline Tensor& operator*=(Tensor& a, const Tensor& b) {
  a = a * b;
  return a;
}
inline Tensor& operator/=(Tensor& a, const Tensor& b) {
  a = a / b;
  return a;
}
inline Tensor& operator+=(Tensor& x, double scalar) {
  x = x + scalar;
  return x;
}
inline Tensor& operator-=(Tensor& x, double scalar) {
  x = x - scalar;
  return x;
}
inline Tensor& operator*=(Tensor& x, double scalar) {
  x = x * scalar;
  return x;
}
inline Tensor& operator/=(Tensor& x, double scalar) {
  x = x / scalar;
  return x;
}
template <detail::Integer I>
Tensor& operator+=(Tensor& x, I scalar) {
  x = x + scalar;
  return x;
}
template <detail::Integer I>
Tensor& operator-=(Tensor& x, I scalar) {
  x = x - scalar;
  return x;
}
template <detail::Integer I>
Tensor& operator*=(Tensor& x, I scalar) {
  x = x * scalar;
  return x;
}

}  // namespace ad
