// Costly values for each pair of particles, which move between the steps.
#pragma once

#include <cmath>
#include <vector>

struct Vec {
  double x, y;
};

inline Vec pull(const Vec& gap) {
  const double strength = std::pow(gap.x * gap.x + gap.y * gap.y + 1, -1.5);
  return {strength * gap.x, strength * gap.y};
}

inline double move(const double* x, int n) {
  std::vector<Vec> at(n), force(n);
  for (int i = 0; i < n; ++i) at[i] = {x[i % 4] + i, x[(i + 1) % 4]};
  for (int t = 0; t < 3; ++t) {
    for (int i = 0; i < n; ++i) {
      force[i] = {0, 0};
      for (int j = 0; j < n; ++j) {
        if (i == j) continue;
        const Vec gap{at[j].x - at[i].x, at[j].y - at[i].y};
        const Vec pulled = pull(gap);
        force[i].x += std::exp(-gap.y * gap.y) / (2 + std::sin(gap.x)) + pulled.x * pulled.y;
        force[i].y += pulled.y * std::tanh(at[i].x * at[j].y);
      }
    }
    for (int i = 0; i < n; ++i) at[i] = {at[i].x + 0.1 * force[i].x, at[i].y + 0.1 * force[i].y};
  }
  return at[0].x * at[n - 1].y;
}

inline double f(const double* x) {
  return move(x, 4);
}
