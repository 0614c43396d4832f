// Functions and loops that run again in the backward pass.
#pragma once

#include <ad/annotations.h>

#include <cmath>
#include <random>
#include <utility>
#include <vector>

AD_CHECKPOINT inline void relax(std::vector<double>& u, double* scratch, double rate) {
  for (int i = 0; i < 3; ++i) scratch[i] = std::sin(u[i] * u[(i + 1) % 3]);
  for (int i = 0; i < 3; ++i) u[i] += rate * scratch[i];
}

AD_CHECKPOINT inline double norm(const std::vector<double>& u) {
  double sum = 0;
  for (const double each : u) sum += std::exp(0.1 * each);
  return std::sqrt(sum);
}

inline double f(const double* x) {
  std::vector<double> u(x, x + 3), next(3);
  double scratch[3] = {}, cost = 0;
  for (int t = 0; t < 4; ++t) {
    relax(u, scratch, 0.1 * x[3]);
    cost += norm(u);
  }
  AD_CHECKPOINT for (int t = 0; t < 40; ++t) {
    if (t == 2) continue;
    if (t == 11) break;
    for (int i = 0; i < 3; ++i) next[i] = u[i] + 0.05 * std::cos(u[(i + t) % 3] * x[i]);
    std::swap(u, next);
    int left = 3;
    AD_CHECKPOINT while (left-- > 0)
      cost += 0.01 * std::sin(cost * u[left] / 10);
  }
  std::mt19937 engine(3);
  std::normal_distribution<double> normal;
  double walk = x[0];
  AD_CHECKPOINT for (int t = 0; t < 9; ++t)
    walk = std::sin(walk + 0.1 * x[1] * normal(engine));
  return cost * u[0] + walk;
}
