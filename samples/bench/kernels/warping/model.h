// The soft dynamic-time-warping distance between the inputs and a fixed series.
#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

struct Problem {
  std::vector<double> series;

  int inputs() const { return static_cast<int>(series.size()); }
};

inline Problem make_problem(int scale) {
  Problem p;
  for (int i = 0; i < 250 * std::sqrt(scale); ++i) p.series.push_back(std::sin(0.05 * i));
  return p;
}

inline double soft_min(double a, double b, double c) {
  const double least = std::min(a, std::min(b, c));
  return least - std::log(std::exp(least - a) + std::exp(least - b) + std::exp(least - c));
}

inline double f(const double* x, const Problem& p) {
  const int n = p.inputs(), row = n + 1;
  std::vector<double> cost(row * row, 1e6);
  cost[0] = 0;
  for (int i = 1; i <= n; ++i) {
    for (int j = 1; j <= n; ++j) {
      const double gap = x[i - 1] - p.series[j - 1];
      cost[i * row + j] =
          gap * gap + soft_min(cost[(i - 1) * row + j], cost[i * row + j - 1], cost[(i - 1) * row + j - 1]);
    }
  }
  return cost[n * row + n];
}
