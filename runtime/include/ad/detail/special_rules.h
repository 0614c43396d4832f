// The derivatives of the special functions of C++17 and of POSIX, in the manner of cmath_rules.h.
#pragma once

#include <cmath>
#include <numbers>

#include "ad/annotations.h"
#include "ad/special.h"

namespace ad::detail::cmath_rules {

#ifdef __cpp_lib_math_special_functions

// Orders have no derivative. Each formula stays with orders that the library accepts.

AD_RULE(std::beta)
inline void beta_backward(double x, double y, double result, double d_result, double& d_x, double& d_y) {
  d_x += d_result * result * (ad::digamma(x) - ad::digamma(x + y));
  d_y += d_result * result * (ad::digamma(y) - ad::digamma(x + y));
}

AD_RULE(std::expint)
inline void expint_backward(double x, double d_result, double& d_x) {
  d_x += d_result * std::exp(x) / x;
}

AD_RULE(std::hermite)
inline void hermite_backward(unsigned n, double x, double d_result, double& d_x) {
  d_x += n == 0 ? 0 : d_result * 2 * n * std::hermite(n - 1, x);
}

AD_RULE(std::laguerre)
inline void laguerre_backward(unsigned n, double x, double d_result, double& d_x) {
  d_x -= n == 0 ? 0 : d_result * std::assoc_laguerre(n - 1, 1, x);
}

AD_RULE(std::assoc_laguerre)
inline void assoc_laguerre_backward(unsigned n, unsigned m, double x, double d_result, double& d_x) {
  d_x -= n == 0 ? 0 : d_result * std::assoc_laguerre(n - 1, m + 1, x);
}

AD_RULE(std::legendre)
inline void legendre_backward(unsigned n, double x, double result, double d_result, double& d_x) {
  d_x += d_result * (x * x == 1 ? result * x * n * (n + 1) / 2
                                : (n + 1) * (x * result - std::legendre(n + 1, x)) / (1 - x * x));
}

AD_RULE(std::cyl_bessel_j)
inline void cyl_bessel_j_backward(double order, double x, double result, double d_result, double& d_x) {
  d_x += d_result * (x == 0 ? (order == 1                ? 0.5
                               : order == 0 || order > 1 ? 0
                                                         : HUGE_VAL)
                            : order / x * result - std::cyl_bessel_j(order + 1, x));
}

AD_RULE(std::cyl_bessel_i)
inline void cyl_bessel_i_backward(double order, double x, double result, double d_result, double& d_x) {
  d_x += d_result * (x == 0 ? (order == 1                ? 0.5
                               : order == 0 || order > 1 ? 0
                                                         : HUGE_VAL)
                            : order / x * result + std::cyl_bessel_i(order + 1, x));
}

AD_RULE(std::cyl_bessel_k)
inline void cyl_bessel_k_backward(double order, double x, double result, double d_result, double& d_x) {
  d_x += d_result * (order / x * result - std::cyl_bessel_k(order + 1, x));
}

AD_RULE(std::cyl_neumann)
inline void cyl_neumann_backward(double order, double x, double result, double d_result, double& d_x) {
  d_x += d_result * (order / x * result - std::cyl_neumann(order + 1, x));
}

AD_RULE(std::sph_bessel)
inline void sph_bessel_backward(unsigned n, double x, double result, double d_result, double& d_x) {
  d_x += d_result * (x == 0 ? (n == 1 ? 1.0 / 3 : 0) : n / x * result - std::sph_bessel(n + 1, x));
}

AD_RULE(std::sph_neumann)
inline void sph_neumann_backward(unsigned n, double x, double result, double d_result, double& d_x) {
  d_x += d_result * (n / x * result - std::sph_neumann(n + 1, x));
}

AD_RULE(std::comp_ellint_1)
inline void comp_ellint_1_backward(double x, double result, double d_result, double& d_x) {
  d_x += x == 0 ? 0 : d_result * (std::comp_ellint_2(x) / (1 - x * x) - result) / x;
}

AD_RULE(std::comp_ellint_2)
inline void comp_ellint_2_backward(double x, double result, double d_result, double& d_x) {
  d_x += x == 0 ? 0 : d_result * (result - std::comp_ellint_1(x)) / x;
}

#endif

#ifdef __GLIBC__

AD_RULE(::exp10)
inline void exp10_backward([[maybe_unused]] double x, double result, double d_result, double& d_x) {
  d_x += d_result * result * std::numbers::ln10;
}

AD_RULE(::j0)
inline void j0_backward(double x, double d_result, double& d_x) {
  d_x -= d_result * ::j1(x);
}

AD_RULE(::j1)
inline void j1_backward(double x, double d_result, double& d_x) {
  d_x += d_result * (::j0(x) - ::jn(2, x)) / 2;
}

AD_RULE(::jn)
inline void jn_backward(int n, double x, double d_result, double& d_x) {
  d_x += d_result * (::jn(n - 1, x) - ::jn(n + 1, x)) / 2;
}

AD_RULE(::y0)
inline void y0_backward(double x, double d_result, double& d_x) {
  d_x -= d_result * ::y1(x);
}

AD_RULE(::y1)
inline void y1_backward(double x, double d_result, double& d_x) {
  d_x += d_result * (::y0(x) - ::yn(2, x)) / 2;
}

AD_RULE(::yn)
inline void yn_backward(int n, double x, double d_result, double& d_x) {
  d_x += d_result * (::yn(n - 1, x) - ::yn(n + 1, x)) / 2;
}

#endif

}  // namespace ad::detail::cmath_rules
