// The pathwise adjoint: each path is reversed right after it is drawn, if it pays.
#pragma once

#include "model.h"

inline double baseline_grad(const double* x, const Problem& p, double* d_x) {
  const double dt = 1.0 / p.dates, root = std::sqrt(dt), share = std::exp(-0.02) / p.paths;
  std::vector<double> spots(p.dates);
  double total = 0;
  for (int path = 0; path < p.paths; ++path) {
    const double* shocks = &p.shocks[path % (p.shocks.size() - p.dates)];
    double spot = 100, sum = 0;
    for (int t = 0; t < p.dates; ++t) {
      const double volatility = 0.3 + x[t];
      spot *= std::exp((0.02 - volatility * volatility / 2) * dt + volatility * root * shocks[t]);
      sum += spots[t] = spot;
    }
    if (sum / p.dates <= 95) continue;
    total += sum / p.dates - 95;
    double later = 0;
    for (int t = p.dates - 1; t >= 0; --t) {
      later += spots[t] * (share / p.dates);
      d_x[t] += later * (root * shocks[t] - (0.3 + x[t]) * dt);
    }
  }
  return share * total;
}
