// Arrays that are updated in place, here and in a callee, and read often.
#pragma once

#include <cmath>
#include <vector>

inline void mix(std::vector<double>& state, double gain) {
  const int n = static_cast<int>(state.size());
  for (int i = 0; i < n; ++i) {
    double sum = 0;
    for (int j = 0; j < n; ++j) sum += state[j] * state[(i + j) % n];
    state[i] = std::tanh(gain * sum / n);
  }
}

inline double f(const double* x) {
  constexpr int n = 12;
  std::vector<double> state(n), a(n * n);
  for (int i = 0; i < n; ++i) state[i] = std::sin(x[i % 4] + i);
  for (int t = 0; t < 3; ++t) mix(state, 2 + x[t]);
  for (int i = 0; i < n * n; ++i)
    a[i] = (i % (n + 1) == 0 ? 14 : 0) + state[i % n] * std::cos(x[3] * (i / n));
  double log_determinant = 0;
  for (int k = 0; k < n; ++k) {
    for (int i = k + 1; i < n; ++i) {
      a[i * n + k] = a[i * n + k] / a[k * n + k];
      for (int j = k + 1; j < n; ++j) a[i * n + j] -= a[i * n + k] * a[k * n + j];
    }
    log_determinant += std::log(a[k * n + k]);
  }
  return log_determinant;
}
