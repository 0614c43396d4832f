// Spans view vectors that are later swapped.
#pragma once

#include <algorithm>
#include <span>
#include <utility>
#include <vector>

inline void axpy(double a, std::span<const double> u, std::span<double> y) {
  std::transform(u.begin(), u.end(), y.begin(), y.begin(), [a](double p, double q) { return a * p + q; });
}

inline double f(const double* x) {
  std::vector<double> y(2, x[0]);
  axpy(x[1], {x + 2, 2}, y);
  axpy(y[0], y, y);
  std::vector<double> z(2, y[0]);
  z[1] = x[3] * y[1];
  std::swap(y, z);
  return y[0] * z[1];
}
