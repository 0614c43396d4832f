// Integers and unsigned values meet reals in quotients and powers.
#pragma once

#include <cmath>

inline double f(const double* x) {
  const std::size_t n = 3;
  int k = x[0] > 1 ? 2 : 3;
  unsigned zero = 0;
  double r = x[0] / n / k;
  r /= k;
  r *= n;
  return r + k / x[1] + std::pow(x[2], k) + std::pow(k, x[3]) + std::pow(x[1], zero) +
         static_cast<double>(k) / n * x[2] - n * -x[3] + std::atan2(k, x[0]);
}
