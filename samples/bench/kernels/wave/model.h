// The energy at a row of receivers after a wave crosses a plate, whose squared speeds are the inputs.
#pragma once

#include <cmath>
#include <utility>
#include <vector>

struct Problem {
  int side, steps;

  int inputs() const { return side * side; }
};

inline Problem make_problem(int scale) {
  return {80, 100 * scale};
}

inline void advance(const double* x, const double* before, const double* now, double* next, int n) {
  for (int i = 1; i < n - 1; ++i) {
    for (int j = 1; j < n - 1; ++j) {
      const int at = i * n + j;
      const double curvature = now[at - n] + now[at + n] + now[at - 1] + now[at + 1] - 4 * now[at];
      next[at] = 2 * now[at] - before[at] + (0.25 + x[at]) * curvature;
    }
  }
}

inline double f(const double* x, const Problem& p) {
  const int n = p.side;
  std::vector<double> fields(3 * n * n);
  double* before = fields.data();
  double* now = before + n * n;
  double* next = now + n * n;
  now[n / 2 * n + n / 2] = 1;
  double energy = 0;
  for (int t = 0; t < p.steps; ++t) {
    advance(x, before, now, next, n);
    for (int j = 0; j < n; ++j) energy += next[n / 4 * n + j] * next[n / 4 * n + j];
    std::swap(before, now);
    std::swap(now, next);
  }
  return energy;
}
