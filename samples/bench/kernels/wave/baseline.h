// Keeps one field per step, and runs the adjoint stencil as a gather.
#pragma once

#include "model.h"

inline double baseline_grad(const double* x, const Problem& p, double* d_x) {
  const int n = p.side, row = n / 4 * n;
  const std::size_t cells = n * n;
  std::vector<double> fields((p.steps + 2) * cells), d_next(cells), d_now(cells), flux(cells);
  fields[cells + n / 2 * n + n / 2] = 1;
  double energy = 0;
  for (int t = 0; t < p.steps; ++t) {
    double* next = &fields[(t + 2) * cells];
    advance(x, next - 2 * cells, next - cells, next, n);
    for (int j = 0; j < n; ++j) energy += next[row + j] * next[row + j];
  }
  for (int t = p.steps - 1; t >= 0; --t) {
    const double* now = &fields[(t + 1) * cells];
    for (int j = 0; j < n; ++j) d_next[row + j] += 2 * now[cells + row + j];
    for (int i = 1; i < n - 1; ++i) {
      for (int at = i * n + 1; at < i * n + n - 1; ++at) {
        d_x[at] += d_next[at] * (now[at - n] + now[at + n] + now[at - 1] + now[at + 1] - 4 * now[at]);
        flux[at] = d_next[at] * (0.25 + x[at]);
      }
    }
    for (int i = 1; i < n - 1; ++i) {
      for (int at = i * n + 1; at < i * n + n - 1; ++at) {
        d_now[at] +=
            2 * d_next[at] + flux[at - n] + flux[at + n] + flux[at - 1] + flux[at + 1] - 4 * flux[at];
        d_next[at] = -d_next[at];
      }
    }
    std::swap(d_next, d_now);
  }
  return energy;
}
