// Two functions call each other and write through a reference.
#pragma once

#include <cmath>

inline void odd(double& a, const double* x, int n);
inline void even(double& a, const double* x, int n) {
  if (n == 0) return;
  a = std::sin(a) * x[n % 4];
  odd(a, x, n - 1);
  a *= a + 1;
}
inline void odd(double& a, const double* x, int n) {
  if (n > 0) {
    a += x[n % 4] * a;
    even(a, x, n - 1);
  }
}
inline double f(const double* x) {
  double a = x[0];
  even(a, x, 5);
  return a;
}
