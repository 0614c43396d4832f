// The log-determinant of a symmetric matrix, by a Cholesky factorisation in place.
#pragma once

#include <cmath>
#include <vector>

struct Problem {
  int order;

  int inputs() const { return order * order; }
};

inline Problem make_problem(int scale) {
  return {static_cast<int>(200 * std::cbrt(scale))};
}

inline double f(const double* x, const Problem& p) {
  const int n = p.order;
  std::vector<double> a(x, x + n * n);
  for (int i = 0; i < n; ++i) a[i * n + i] += 20;
  double log_determinant = 0;
  for (int j = 0; j < n; ++j) {
    for (int k = 0; k < j; ++k) a[j * n + j] -= a[j * n + k] * a[j * n + k];
    a[j * n + j] = std::sqrt(a[j * n + j]);
    for (int i = j + 1; i < n; ++i) {
      double sum = a[i * n + j];
      for (int k = 0; k < j; ++k) sum -= a[i * n + k] * a[j * n + k];
      a[i * n + j] = sum / a[j * n + j];
    }
    log_determinant += 2 * std::log(a[j * n + j]);
  }
  return log_determinant;
}
