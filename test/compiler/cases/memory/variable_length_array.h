// An array has a length that is known at run time.
#pragma once

inline double g(const double* x, int n) {
  double t[n];
  for (int i = 0; i < n; ++i) t[i] = x[i] * x[n - 1 - i];
  return t[0] * t[n / 2];
}

inline double f(const double* x) {
  return g(x, 4) * g(x, 3);
}
