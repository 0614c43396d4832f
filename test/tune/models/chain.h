// A chain of springs in plain C++, with a small example to verify on and a large one to time.
#pragma once

#include <ad/annotations.h>

#include <cmath>
#include <tuple>
#include <vector>

inline double spring(double gap) {
  const double stretch = std::cosh(gap);
  return 3 * stretch;
}

AD_DIFFERENTIABLE inline double energy(const double* x, int n) {
  double sum = 0;
  for (int i = 1; i < n; ++i) sum += spring(x[i] - x[i - 1]);
  return sum;
}

inline auto chain(int n) {
  std::vector<double> x(n);
  for (int i = 0; i < n; ++i) x[i] = 1 + (i * i % 7) * 0.25;
  return std::tuple{x, n};
}

AD_EXAMPLE(energy) auto small() {
  return chain(5);
}

inline auto large() {
  return chain(201);
}
