// Stencils between two buffers, in place, and on rows too short to have an inside.
#pragma once

#include <cmath>
#include <cstddef>
#include <utility>
#include <vector>

inline double diffuse(const double* x, std::size_t n) {
  std::vector<double> now(n), next(n);
  for (std::size_t i = 0; i < n; ++i) now[i] = next[i] = std::sin(x[i % 4] * static_cast<double>(i + 1));
  for (int t = 0; t < 3; ++t) {
    for (std::size_t i = 2; i + 1 < n; ++i)
      next[i] = now[i] + 0.1 * x[0] * (now[i - 2] * now[i + 1] - 2 * now[i] + now[i - 1]);
    std::swap(now, next);
    for (int i = 1; i < static_cast<int>(n) - 1; ++i) now[i] += 0.1 * now[i - 1] * now[i + 1];
    for (int i = 1; i < static_cast<int>(n) - 1; ++i) next[i] = x[1] * (now[i + 1] - now[i - 1]);
  }
  double sum = 0;
  for (std::size_t i = 0; i < n; ++i) sum += now[i] * next[i];
  return sum;
}

inline double f(const double* x) {
  return std::sin(diffuse(x, 9) + diffuse(x, 3) + diffuse(x, 1) + diffuse(x, 0));
}
