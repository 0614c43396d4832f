// A loop without a condition, and one with a declaration in it.
#pragma once

#include <cmath>

inline double f(const double* x) {
  double r = x[0];
  int n = 0;
  for (;;) {
    r = 0.5 * r * x[1] + 1;
    if (++n > 3) break;
  }
  while (int left = 7 - n++) r = std::sin(r) * left * x[2];
  for (float t = 0; t < 1; t += 0.25F) r += t * x[3] * r;
  return r;
}
