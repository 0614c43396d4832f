// Sums whose weight depends on which return is taken.
#pragma once

#include <cmath>

inline double g(const double* x, int n) {
  double s = 0;
  for (int i = 0; i < n; ++i) s += std::exp(0.2 * x[i]);
  if (n == 2)
    return 3 * s;
  else if (n == 3)
    return 1;
  return s * x[0];
}

inline double f(const double* x) {
  double s = 0;
  for (int i = 0; i < 5; ++i) {
    if (i == 1) {
      s += std::sin(x[1]);
      continue;
    }
    s += g(x, i);
  }
  if (x[0] > 1) return s;
  return -s + x[2] * x[2];
}
