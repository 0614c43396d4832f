// The special functions of C++17.
#pragma once

#include <cmath>

inline double f(const double* x) {
  const double p = 1.5 + x[0] * x[0];
  return std::beta(p, 2 + x[1] * x[1]) + std::cyl_bessel_j(1, p) + std::legendre(3, std::tanh(x[2])) +
         std::hermite(3, x[3]) + std::laguerre(2, p) + std::expint(p) + std::sph_bessel(1, p) +
         std::comp_ellint_1(0.3 * std::sin(x[1])) + std::cyl_bessel_k(0, p);
}
