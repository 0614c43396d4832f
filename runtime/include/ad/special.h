// What the derivatives of <cmath> need and it lacks.
#pragma once

#include <cmath>
#include <numbers>

#include "ad/annotations.h"

namespace ad {

// Both functions reflect a negative argument, step up to 12, and sum the asymptotic series there.
inline double digamma(double x) {
  if (x <= 0 && x == std::floor(x)) return std::nan("");
  if (x < 0) return digamma(1 - x) - std::numbers::pi / std::tan(std::numbers::pi * (x - std::floor(x)));
  double sum = 0;
  while (x < 12) sum -= 1 / x++;
  const double r = 1 / (x * x);
  const double series =
      1.0 / 12 - r * (1.0 / 120 - r * (1.0 / 252 - r * (1.0 / 240 - r * (1.0 / 132 - r * 691 / 32760))));
  return sum + std::log(x) - 0.5 / x - r * series;
}

inline double trigamma(double x) {
  if (x <= 0 && x == std::floor(x)) return HUGE_VAL;
  if (x < 0)
    return std::pow(std::numbers::pi / std::sin(std::numbers::pi * (x - std::floor(x))), 2) - trigamma(1 - x);
  double sum = 0;
  while (x < 12) sum += std::pow(x++, -2);
  const double r = 1 / (x * x);
  const double series =
      1.0 / 6 - r * (1.0 / 30 - r * (1.0 / 42 - r * (1.0 / 30 - r * (5.0 / 66 - r * 691 / 2730))));
  return sum + 1 / x + r / 2 + r / x * series;
}

namespace detail {

// The second result of std::remquo.
template <class T>
AD_CONST int quotient_bits(T x, T y) {
  int quotient = 0;
  static_cast<void>(std::remquo(x, y, &quotient));
  return quotient;
}

}  // namespace detail

}  // namespace ad
