// The backward algorithm, with the belief of every step kept.
#pragma once

#include <algorithm>
#include "model.h"

inline double baseline_grad(const double* x, const Problem& p, double* d_x) {
  const int n = p.states, steps = static_cast<int>(p.sequence.size());
  std::vector<double> weights(p.inputs()), d_weights(p.inputs()), beliefs((steps + 1) * n, 1.0 / n),
      totals(steps);
  for (int i = 0; i < p.inputs(); ++i) weights[i] = std::exp(x[i]);
  double log_likelihood = 0;
  for (int t = 0; t < steps; ++t) {
    double* next = &beliefs[(t + 1) * n];
    for (int j = 0; j < n; ++j) {
      double arriving = 0;
      for (int i = 0; i < n; ++i) arriving += beliefs[t * n + i] * weights[j * n + i];
      totals[t] += next[j] = arriving * weights[(n + p.sequence[t]) * n + j];
    }
    for (int j = 0; j < n; ++j) next[j] /= totals[t];
    log_likelihood += std::log(totals[t]);
  }
  std::vector<double> later(n, 1.0), earlier(n);
  for (int t = steps - 1; t >= 0; --t) {
    std::fill(earlier.begin(), earlier.end(), 0.0);
    for (int j = 0; j < n; ++j) {
      const int emission = (n + p.sequence[t]) * n + j;
      const double d_arriving = later[j] * weights[emission] / totals[t];
      d_x[emission] += later[j] * beliefs[(t + 1) * n + j];
      for (int i = 0; i < n; ++i) {
        d_weights[j * n + i] += d_arriving * beliefs[t * n + i];
        earlier[i] += d_arriving * weights[j * n + i];
      }
    }
    std::swap(later, earlier);
  }
  for (int i = 0; i < n * n; ++i) d_x[i] += d_weights[i] * weights[i];
  return log_likelihood;
}
