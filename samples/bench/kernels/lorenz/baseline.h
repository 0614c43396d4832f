// The discrete adjoint, with the four stages of every step kept.
#pragma once

#include <algorithm>
#include "model.h"

inline double baseline_grad(const double* x, const Problem& p, double* d_x) {
  const int n = p.size;
  const double reach[] = {p.dt / 2, p.dt / 2, p.dt, 0}, weight[] = {p.dt / 6, p.dt / 3, p.dt / 3, p.dt / 6};
  std::vector<double> stages(static_cast<std::size_t>(p.steps) * 4 * n), u(n), trial(n), k(n), change(n);
  for (int i = 0; i < n; ++i) u[i] = std::sin(0.4 * i);
  for (int t = 0; t < p.steps; ++t) {
    trial = u;
    std::fill(change.begin(), change.end(), 0.0);
    for (int s = 0; s < 4; ++s) {
      std::copy(trial.begin(), trial.end(), &stages[(t * 4 + s) * n]);
      slope(x, trial, k);
      for (int i = 0; i < n; ++i) {
        trial[i] = u[i] + reach[s] * k[i];
        change[i] += weight[s] * k[i];
      }
    }
    for (int i = 0; i < n; ++i) u[i] += change[i];
  }
  double energy = 0;
  std::vector<double> d_u(n), d_trial(n), d_k(n), d_end(n);
  for (int i = 0; i < n; ++i) {
    energy += u[i] * u[i];
    d_u[i] = 2 * u[i];
  }
  for (int t = p.steps - 1; t >= 0; --t) {
    d_end = d_u;
    for (int s = 3; s >= 0; --s) {
      const double* at = &stages[(t * 4 + s) * n];
      for (int i = 0; i < n; ++i) {
        d_k[i] = weight[s] * d_end[i] + reach[s] * d_trial[i];
        d_x[i] += d_k[i];
        d_trial[i] = -d_k[i];
      }
      for (int i = 0; i < n; ++i) {
        const int ahead = (i + 1) % n, behind = (i + n - 1) % n, far = (i + n - 2) % n;
        d_trial[ahead] += d_k[i] * at[behind];
        d_trial[far] -= d_k[i] * at[behind];
        d_trial[behind] += d_k[i] * (at[ahead] - at[far]);
      }
      for (int i = 0; i < n; ++i) d_u[i] += d_trial[i];
    }
  }
  return energy;
}
