// The rest of <cmath>.
#pragma once

#include <cmath>

inline double f(const double* x) {
  const double p = 1.5 + x[0] * x[0];
  double whole;
  int exponent;
  const double parts = std::modf(x[2] * 3, &whole) * whole + std::frexp(p, &exponent);
  return parts * exponent + std::sinh(x[1]) * std::cosh(x[2]) + std::asinh(x[3]) * std::acosh(p) +
         std::atanh(x[0] / 3) + std::erf(x[1]) * std::erfc(x[2]) + std::lgamma(p) * std::tgamma(x[1]) +
         std::fmod(p * 3, x[3]) * std::remainder(p * 2, x[1]) +
         std::fma(x[0], x[1], x[2]) * std::fdim(p, x[3]) + std::ldexp(x[0] * x[0], 2) +
         std::lerp(x[0], x[1], x[2]) + std::hypot(x[0], x[1], x[2]) + sin(x[3]) * ::exp(x[0]);
}
