// One callee is used with constants in different places.
#pragma once

inline void axpy(double a, const double* v, double* y) {
  for (int i = 0; i < 2; ++i) y[i] += a * v[i];
}
inline double f(const double* x) {
  const double fixed[2] = {2, 3};
  double y[2] = {}, z[2] = {1, 1};
  axpy(x[0], fixed, y);
  axpy(2, x + 2, y);
  axpy(3, fixed, z);
  axpy(x[1], y, y);
  return y[0] * y[1] * z[0];
}
