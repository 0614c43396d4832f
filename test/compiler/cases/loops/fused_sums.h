// Sums whose adjoint is known beforehand, with exits, scratch memory and calls in their iterations.
#pragma once

#include <cmath>
#include <vector>

struct Vec {
  double x, y;
};

inline double dot(const Vec& a, const Vec& b) {
  return a.x * b.x + a.y * b.y;
}

inline double soft_top(const std::vector<double>& v) {
  double sum = 0;
  for (const double each : v) sum += std::exp(each);
  return std::log(sum);
}

inline double f(const double* x) {
  if (x[0] > 1.5) return x[0] * x[1];
  std::vector<Vec> at(12);
  for (int i = 0; i < 12; ++i) at[i] = {x[i % 4] + i, x[(i + 1) % 4] * i};
  std::vector<double> scores;
  double pairs = 0, rows = 0;
  for (int i = 0; i < 12; ++i) {
    scores.clear();
    for (int j = 0; j <= i % 3; ++j) scores.push_back(std::sin(at[i].x * x[j]));
    rows -= soft_top(scores);
  }
  const int n = static_cast<int>(at.size());
  for (int i = 0; i < n; ++i) {
    for (int j = 0; j < n; ++j) {
      if (i == j) continue;
      const Vec gap{at[i].x - at[j].x, at[i].y - at[j].y};
      pairs += 1 / (1 + dot(gap, gap));
    }
  }
  return 3 * pairs - rows / 7;
}
