// A sum of independent iterations, and a stencil that is stepped in time.
#pragma once

#include <ad/annotations.h>

#include <cmath>
#include <tuple>
#include <utility>
#include <vector>

AD_DIFFERENTIABLE inline double repulsion(const std::vector<double>& at) {
  const int n = static_cast<int>(at.size());
  double energy = 0;
  for (int i = 0; i < n; ++i) {
    for (int j = 0; j < i; ++j) {
      const double gap = at[i] - at[j];
      energy += std::exp(-gap * gap);
    }
  }
  return energy / n;
}

AD_DIFFERENTIABLE inline double diffuse(const std::vector<double>& start, double rate, int steps) {
  const int n = static_cast<int>(start.size());
  std::vector<double> now = start;
  std::vector<double> next = start;
  for (int t = 0; t < steps; ++t) {
    for (int i = 1; i < n - 1; ++i) next[i] = now[i] + rate * (now[i - 1] - 2 * now[i] + now[i + 1]);
    std::swap(now, next);
  }
  return now[n / 2];
}

AD_EXAMPLE(repulsion) auto three_points() {
  return std::tuple(std::vector<double>{0.1, 0.7, -0.4});
}

AD_EXAMPLE(diffuse) auto five_cells() {
  return std::tuple(std::vector<double>{0.1, 0.7, -0.4, 0.9, 0.3}, 0.2, 3);
}
