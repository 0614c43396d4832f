// Models whose gradients should hold little memory, however many steps they take.
#pragma once

#include <ad/annotations.h>

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

constexpr int kCells = 100;

inline void step(const double* x, const std::vector<double>& now, std::vector<double>& next) {
  for (int i = 0; i < kCells; ++i) next[i] = now[i] + 0.001 * std::sin(x[i % 4] * now[(i + 1) % kCells]);
}

AD_DIFFERENTIABLE inline double stepped(const double* x, int steps) {
  std::vector<double> now(kCells, 1), next(kCells);
  for (int t = 0; t < steps; ++t) {
    step(x, now, next);
    std::swap(now, next);
  }
  return now[0];
}

AD_DIFFERENTIABLE inline double checkpointed(const double* x, int steps) {
  std::vector<double> now(kCells, 1), next(kCells);
  AD_CHECKPOINT for (int t = 0; t < steps; ++t) {
    step(x, now, next);
    std::swap(now, next);
  }
  return now[0];
}

AD_DIFFERENTIABLE inline double summed(const double* x, int steps) {
  std::vector<double> scores(kCells);
  double total = 0, inner;
  int t, i;
  for (t = 0; t < steps; t++) {
    for (i = 0; i < kCells; i++) scores[i] = std::sin(x[i % 4] * (t + i));
    inner = 0;
    for (i = 0; i < kCells; i++) inner += std::exp(scores[i]);
    total += std::log(inner);
  }
  return total / steps;
}

AD_DIFFERENTIABLE inline double filled(const double* x, int steps) {
  std::vector<double> history(steps + 1, x[0]);
  for (int t = 0; t < steps; ++t) history[t + 1] = std::tanh(x[1] * history[t]);
  double top = x[2];
  for (const double each : history) top = std::max(top, each);
  return top;
}

inline double closeness(double gap) {
  return 1 / (1 + std::exp(gap));
}

AD_DIFFERENTIABLE inline double paired(const double* x, int count) {
  std::vector<double> at(count);
  for (int i = 0; i < count; ++i) at[i] = x[i % 4] * i / count;
  double sum = 0;
  for (int i = 0; i < count; ++i) {
    for (int j = 0; j < count; ++j) sum += std::tanh(at[i] * at[j]) * closeness(at[i] - at[j]);
  }
  return std::log(sum);
}
