// The squared distance between the product of two matrices and a target.
#pragma once

#include <cmath>
#include <vector>

struct Problem {
  int order;

  int inputs() const { return 2 * order * order; }
};

inline Problem make_problem(int scale) {
  return {static_cast<int>(120 * std::cbrt(scale))};
}

inline void multiply(const double* a, const double* b, double* c, int n) {
  for (int i = 0; i < n; ++i)
    for (int k = 0; k < n; ++k)
      for (int j = 0; j < n; ++j) c[i * n + j] += a[i * n + k] * b[k * n + j];
}

inline double f(const double* x, const Problem& p) {
  const int n = p.order;
  std::vector<double> c(n * n);
  multiply(x, x + n * n, c.data(), n);
  double distance = 0;
  for (int i = 0; i < n * n; ++i) distance += std::pow(c[i] - i % 3, 2);
  return distance;
}
