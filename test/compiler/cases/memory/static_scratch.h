// A static array is overwritten in each call.
#pragma once

inline double g(const double* x) {
  static double t[3];
  for (int i = 0; i < 3; ++i) t[i] = x[i] * x[i + 1];
  return t[0] * t[1] + t[2];
}

inline double f(const double* x) {
  double y[4] = {x[3], x[1], g(x), x[0]};
  return g(y);
}
