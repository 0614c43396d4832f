// Functions return their results through pointers and references.
#pragma once

#include <functional>

inline double f(const double* x) {
  std::function<void(const double*, double*)> rhs = [k = x[3]](const double* u, double* du) {
    du[0] = k * u[1];
    du[1] = -u[0] * u[1];
  };
  std::function<void(double&)> bump = [&](double& v) { v *= x[2]; };
  double u[2] = {x[0], x[1]}, du[2];
  for (int i = 0; i < 3; ++i) {
    rhs(u, du);
    u[0] += 0.1 * du[0];
    u[1] += 0.1 * du[1];
    bump(u[0]);
  }
  return u[0] * u[1];
}
