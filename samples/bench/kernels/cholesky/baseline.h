// Reverses the factorisation from the finished factor alone.
#pragma once

#include "model.h"

inline double baseline_grad(const double* x, const Problem& p, double* d_x) {
  const int n = p.order;
  std::vector<double> a(x, x + n * n), d_a(n * n);
  double log_determinant = 0;
  for (int j = 0; j < n; ++j) {
    double pivot = a[j * n + j] + 20;
    for (int k = 0; k < j; ++k) pivot -= a[j * n + k] * a[j * n + k];
    a[j * n + j] = pivot = std::sqrt(pivot);
    for (int i = j + 1; i < n; ++i) {
      double sum = a[i * n + j];
      for (int k = 0; k < j; ++k) sum -= a[i * n + k] * a[j * n + k];
      a[i * n + j] = sum / pivot;
    }
    log_determinant += 2 * std::log(pivot);
  }
  for (int j = n - 1; j >= 0; --j) {
    const double pivot = a[j * n + j];
    double d_pivot = d_a[j * n + j] + 2 / pivot;
    for (int i = j + 1; i < n; ++i) {
      const double d_sum = d_a[i * n + j] / pivot;
      d_pivot -= d_sum * a[i * n + j];
      d_x[i * n + j] += d_sum;
      for (int k = 0; k < j; ++k) {
        d_a[i * n + k] -= d_sum * a[j * n + k];
        d_a[j * n + k] -= d_sum * a[i * n + k];
      }
    }
    d_pivot /= 2 * pivot;
    d_x[j * n + j] += d_pivot;
    for (int k = 0; k < j; ++k) d_a[j * n + k] -= 2 * d_pivot * a[j * n + k];
  }
  return log_determinant;
}
