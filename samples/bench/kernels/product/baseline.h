// The two products of the adjoint, each along rows.
#pragma once

#include "model.h"

inline double baseline_grad(const double* x, const Problem& p, double* d_x) {
  const int n = p.order;
  const double* b = x + n * n;
  std::vector<double> c(n * n);
  multiply(x, b, c.data(), n);
  double distance = 0;
  for (int i = 0; i < n * n; ++i) {
    const double miss = c[i] - i % 3;
    distance += miss * miss;
    c[i] = 2 * miss;
  }
  for (int i = 0; i < n; ++i) {
    for (int k = 0; k < n; ++k) {
      double sum = 0;
      for (int j = 0; j < n; ++j) sum += c[i * n + j] * b[k * n + j];
      d_x[i * n + k] += sum;
      const double a = x[i * n + k];
      for (int j = 0; j < n; ++j) d_x[n * n + k * n + j] += a * c[i * n + j];
    }
  }
  return distance;
}
