// A static table is filled on first use.
#pragma once

#include <cmath>

inline double weight(int k, double v) {
  static bool ready = false;
  static double table[4];
  if (!ready) {
    for (int i = 0; i < 4; ++i) table[i] = std::cos(0.3 * i);
    ready = true;
  }
  return table[k] * v * v;
}

inline double f(const double* x) {
  double r = 0;
  for (int i = 0; i < 4; ++i) r += weight(i, x[i] + r);
  return r;
}
