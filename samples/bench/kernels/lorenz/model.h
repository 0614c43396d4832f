// The final energy of a Lorenz-96 system under the classical Runge-Kutta method. The inputs are the forcings.
#pragma once

#include <cmath>
#include <vector>

struct Problem {
  int size, steps;
  double dt;

  int inputs() const { return size; }
};

inline Problem make_problem(int scale) {
  return {64, 1000 * scale, 0.002 / scale};
}

inline void slope(const double* x, const std::vector<double>& u, std::vector<double>& out) {
  const int n = static_cast<int>(u.size());
  for (int i = 0; i < n; ++i)
    out[i] = (u[(i + 1) % n] - u[(i + n - 2) % n]) * u[(i + n - 1) % n] - u[i] + 2 + x[i];
}

inline double f(const double* x, const Problem& p) {
  const int n = p.size;
  std::vector<double> u(n), trial(n), k1(n), k2(n), k3(n), k4(n);
  for (int i = 0; i < n; ++i) u[i] = std::sin(0.4 * i);
  for (int t = 0; t < p.steps; ++t) {
    slope(x, u, k1);
    for (int i = 0; i < n; ++i) trial[i] = u[i] + p.dt / 2 * k1[i];
    slope(x, trial, k2);
    for (int i = 0; i < n; ++i) trial[i] = u[i] + p.dt / 2 * k2[i];
    slope(x, trial, k3);
    for (int i = 0; i < n; ++i) trial[i] = u[i] + p.dt * k3[i];
    slope(x, trial, k4);
    for (int i = 0; i < n; ++i) u[i] += p.dt / 6 * (k1[i] + 2 * k2[i] + 2 * k3[i] + k4[i]);
  }
  double energy = 0;
  for (const double value : u) energy += value * value;
  return energy;
}
