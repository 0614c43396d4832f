// The derivatives of <cmath>. adtool reads this file with every model and writes each term in place of a
// call, in the precision of that call, so nothing includes it. At a tie, the derivative goes to the argument
// that the function returns; at the kink of `abs` and `hypot` it is zero.
#pragma once

#include <cmath>
#include <numbers>

#include "ad/annotations.h"
#include "ad/detail/special_rules.h"
#include "ad/special.h"

namespace ad::detail::cmath_rules {

AD_RULE(std::sin)
inline void sin_backward(double x, double d_result, double& d_x) {
  d_x += d_result * std::cos(x);
}

AD_RULE(std::cos)
inline void cos_backward(double x, double d_result, double& d_x) {
  d_x -= d_result * std::sin(x);
}

AD_RULE(std::tan)
inline void tan_backward([[maybe_unused]] double x, double result, double d_result, double& d_x) {
  d_x += d_result * (1 + result * result);
}

AD_RULE(std::asin)
inline void asin_backward(double x, double d_result, double& d_x) {
  d_x += d_result / std::sqrt((1 - x) * (1 + x));
}

AD_RULE(std::acos)
inline void acos_backward(double x, double d_result, double& d_x) {
  d_x -= d_result / std::sqrt((1 - x) * (1 + x));
}

AD_RULE(std::atan)
inline void atan_backward(double x, double d_result, double& d_x) {
  d_x += d_result / (1 + x * x);
}

AD_RULE(std::atan2)
inline void atan2_backward(double y, double x, double d_result, double& d_y, double& d_x) {
  d_y += d_result * (x / std::hypot(x, y)) / std::hypot(x, y);
  d_x -= d_result * (y / std::hypot(x, y)) / std::hypot(x, y);
}

AD_RULE(std::sinh)
inline void sinh_backward(double x, double d_result, double& d_x) {
  d_x += d_result * std::cosh(x);
}

AD_RULE(std::cosh)
inline void cosh_backward(double x, double d_result, double& d_x) {
  d_x += d_result * std::sinh(x);
}

AD_RULE(std::tanh)
inline void tanh_backward([[maybe_unused]] double x, double result, double d_result, double& d_x) {
  d_x += d_result * (1 - result * result);
}

AD_RULE(std::asinh)
inline void asinh_backward(double x, double d_result, double& d_x) {
  d_x += d_result / std::hypot(x, 1);
}

AD_RULE(std::acosh)
inline void acosh_backward(double x, double d_result, double& d_x) {
  d_x += d_result / (std::sqrt(x - 1) * std::sqrt(x + 1));
}

AD_RULE(std::atanh)
inline void atanh_backward(double x, double d_result, double& d_x) {
  d_x += d_result / ((1 - x) * (1 + x));
}

AD_RULE(std::exp)
inline void exp_backward([[maybe_unused]] double x, double result, double d_result, double& d_x) {
  d_x += d_result * result;
}

AD_RULE(std::exp2)
inline void exp2_backward([[maybe_unused]] double x, double result, double d_result, double& d_x) {
  d_x += d_result * result * std::numbers::ln2;
}

AD_RULE(std::expm1)
inline void expm1_backward(double x, double d_result, double& d_x) {
  d_x += d_result * std::exp(x);
}

AD_RULE(std::log)
inline void log_backward(double x, double d_result, double& d_x) {
  d_x += d_result / x;
}

AD_RULE(std::log2)
inline void log2_backward(double x, double d_result, double& d_x) {
  d_x += d_result / x * std::numbers::log2e;
}

AD_RULE(std::log10)
inline void log10_backward(double x, double d_result, double& d_x) {
  d_x += d_result / x * std::numbers::log10e;
}

AD_RULE(std::log1p)
inline void log1p_backward(double x, double d_result, double& d_x) {
  d_x += d_result / (1 + x);
}

AD_RULE(std::sqrt)
inline void sqrt_backward([[maybe_unused]] double x, double result, double d_result, double& d_x) {
  d_x += d_result / 2 / result;
}

AD_RULE(std::cbrt)
inline void cbrt_backward([[maybe_unused]] double x, double result, double d_result, double& d_x) {
  d_x += d_result / (3 * result * result);
}

AD_RULE(std::pow)
inline void pow_backward(double x, double y, double result, double d_result, double& d_x, double& d_y) {
  d_x += y == 0 ? 0 : d_result * y * std::pow(x, y - 1);
  d_y += result == 0 ? 0 : d_result * result * std::log(x);
}

AD_RULE(std::hypot)
inline void hypot_backward(double x, double y, double result, double d_result, double& d_x, double& d_y) {
  d_x += result == 0 ? 0 : d_result * (x / result);
  d_y += result == 0 ? 0 : d_result * (y / result);
}

AD_RULE(std::hypot)
inline void hypot_backward(double x, double y, double z, double result, double d_result, double& d_x,
                           double& d_y, double& d_z) {
  d_x += result == 0 ? 0 : d_result * (x / result);
  d_y += result == 0 ? 0 : d_result * (y / result);
  d_z += result == 0 ? 0 : d_result * (z / result);
}

AD_RULE(std::erf)
inline void erf_backward(double x, double d_result, double& d_x) {
  d_x += d_result * 2 * std::numbers::inv_sqrtpi * std::exp(-x * x);
}

AD_RULE(std::erfc)
inline void erfc_backward(double x, double d_result, double& d_x) {
  d_x -= d_result * 2 * std::numbers::inv_sqrtpi * std::exp(-x * x);
}

AD_RULE(std::lgamma)
inline void lgamma_backward(double x, double d_result, double& d_x) {
  d_x += d_result * ad::digamma(x);
}

AD_RULE(std::tgamma)
inline void tgamma_backward(double x, double result, double d_result, double& d_x) {
  d_x += d_result * result * ad::digamma(x);
}

AD_RULE(ad::digamma)
inline void digamma_backward(double x, double d_result, double& d_x) {
  d_x += d_result * ad::trigamma(x);
}

AD_RULE(std::fabs)
inline void fabs_backward(double x, double d_result, double& d_x) {
  d_x += d_result * ((x > 0) - (x < 0));
}

AD_RULE(std::abs)
inline void abs_backward(double x, double d_result, double& d_x) {
  d_x += d_result * ((x > 0) - (x < 0));
}

AD_RULE(std::copysign)
inline void copysign_backward(double x, double sign, double d_result, double& d_x,
                              [[maybe_unused]] double& d_sign) {
  d_x += std::signbit(x) == std::signbit(sign) ? d_result : -d_result;
}

AD_RULE(std::fmax)
inline void fmax_backward(double a, double b, double d_result, double& d_a, double& d_b) {
  d_a += a < b || std::isnan(a) ? 0 : d_result;
  d_b += a < b || std::isnan(a) ? d_result : 0;
}

AD_RULE(std::fmin)
inline void fmin_backward(double a, double b, double d_result, double& d_a, double& d_b) {
  d_a += b < a || std::isnan(a) ? 0 : d_result;
  d_b += b < a || std::isnan(a) ? d_result : 0;
}

AD_RULE(std::max)
inline void max_backward(double a, double b, double d_result, double& d_a, double& d_b) {
  d_a += a < b ? 0 : d_result;
  d_b += a < b ? d_result : 0;
}

AD_RULE(std::min)
inline void min_backward(double a, double b, double d_result, double& d_a, double& d_b) {
  d_a += b < a ? 0 : d_result;
  d_b += b < a ? d_result : 0;
}

AD_RULE(std::clamp)
inline void clamp_backward(double x, double low, double high, double d_result, double& d_x, double& d_low,
                           double& d_high) {
  d_x += x < low || high < x ? 0 : d_result;
  d_low += x < low ? d_result : 0;
  d_high += high < x ? d_result : 0;
}

AD_RULE(std::fdim)
inline void fdim_backward(double a, double b, double d_result, double& d_a, double& d_b) {
  d_a += a > b ? d_result : 0;
  d_b -= a > b ? d_result : 0;
}

AD_RULE(std::fma)
inline void fma_backward(double a, double b, [[maybe_unused]] double c, double d_result, double& d_a,
                         double& d_b, double& d_c) {
  d_a += d_result * b;
  d_b += d_result * a;
  d_c += d_result;
}

AD_RULE(std::fmod)
inline void fmod_backward(double x, double y, double result, double d_result, double& d_x, double& d_y) {
  d_x += d_result;
  d_y -= d_result * std::round((x - result) / y);
}

AD_RULE(std::remainder)
inline void remainder_backward(double x, double y, double result, double d_result, double& d_x, double& d_y) {
  d_x += d_result;
  d_y -= d_result * std::round((x - result) / y);
}

AD_RULE(std::ldexp)
inline void ldexp_backward([[maybe_unused]] double x, int exponent, double d_result, double& d_x) {
  d_x += std::ldexp(d_result, exponent);
}

AD_RULE(std::scalbn)
inline void scalbn_backward([[maybe_unused]] double x, int exponent, double d_result, double& d_x) {
  d_x += std::scalbn(d_result, exponent);
}

AD_RULE(std::scalbln)
inline void scalbln_backward([[maybe_unused]] double x, long exponent, double d_result, double& d_x) {
  d_x += std::scalbln(d_result, exponent);
}

AD_RULE(std::nextafter)
inline void nextafter_backward([[maybe_unused]] double x, [[maybe_unused]] double toward, double d_result,
                               double& d_x, [[maybe_unused]] double& d_toward) {
  d_x += d_result;
}

AD_RULE(std::nexttoward)
inline void nexttoward_backward([[maybe_unused]] double x, [[maybe_unused]] double toward, double d_result,
                                double& d_x, [[maybe_unused]] double& d_toward) {
  d_x += d_result;
}

AD_RULE(std::lerp)
inline void lerp_backward(double a, double b, double t, double d_result, double& d_a, double& d_b,
                          double& d_t) {
  d_a += d_result * (1 - t);
  d_b += d_result * t;
  d_t += d_result * (b - a);
}

AD_RULE(std::midpoint)
inline void midpoint_backward([[maybe_unused]] double a, [[maybe_unused]] double b, double d_result,
                              double& d_a, double& d_b) {
  d_a += d_result / 2;
  d_b += d_result / 2;
}

}  // namespace ad::detail::cmath_rules
