// An expression that is too tall to differentiate in one piece.
#pragma once

#include <cmath>

#define FOUR_TERMS x[0] * t - x[1] + 0.01 * r - t
#define TWELVE_TERMS FOUR_TERMS + FOUR_TERMS - FOUR_TERMS

inline double f(const double* x) {
  double r = x[3];
  for (int i = 0; i < 3; ++i) {
    const double t = 0.03 * x[i];
    r = std::sin(0.1 * (TWELVE_TERMS + TWELVE_TERMS + TWELVE_TERMS)) * r;
  }
  return r;
}
