// Function pointers sit in a table, with a library function and a lambda among them.
#pragma once

#include <cmath>

inline double twice_plus(double v) {
  return 2 * v + v * v;
}
inline double f(const double* x) {
  double (*const table[3])(double) = {twice_plus, std::sin, [](double v) { return v * v * v; }};
  double r = x[3];
  for (int i = 0; i < 3; ++i) r = table[i](r) * x[i];
  return r;
}
