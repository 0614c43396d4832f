// Keeps the table of costs, and works the weights of each cell out again from it.
#pragma once

#include "model.h"

inline double baseline_grad(const double* x, const Problem& p, double* d_x) {
  const int n = p.inputs(), row = n + 1;
  std::vector<double> cost(row * row, 1e6), d_cost(row * row);
  cost[0] = 0;
  for (int i = 1; i <= n; ++i) {
    for (int at = i * row + 1; at < (i + 1) * row; ++at) {
      const double gap = x[i - 1] - p.series[at - i * row - 1];
      cost[at] = gap * gap + soft_min(cost[at - row], cost[at - 1], cost[at - row - 1]);
    }
  }
  d_cost.back() = 1;
  for (int i = n; i >= 1; --i) {
    for (int j = n; j >= 1; --j) {
      const int at = i * row + j;
      const double gap = x[i - 1] - p.series[j - 1], softened = cost[at] - gap * gap;
      d_x[i - 1] += 2 * gap * d_cost[at];
      for (const int from : {at - row, at - 1, at - row - 1})
        d_cost[from] += d_cost[at] * std::exp(softened - cost[from]);
    }
  }
  return cost.back();
}
