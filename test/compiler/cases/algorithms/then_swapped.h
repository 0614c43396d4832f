// Algorithms return positions in vectors that are then swapped or assigned.
#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

inline double f(const double* x) {
  std::vector<double> u(x, x + 4), next(4);
  for (int s = 0; s < 3; ++s) {
    std::transform(u.begin(), u.end(), next.begin(), [&](double v) { return std::sin(v) * u[0]; });
    auto end = std::copy(u.begin(), u.begin() + 1, next.begin() + 2);
    *end *= x[1];
    if (s % 2)
      u.swap(next);
    else
      u = next;
  }
  return u[0] * u[3] + u[2];
}
