// A sum that jumps over part of an iteration.
#pragma once

#include <cmath>

inline double f(const double* x) {
  double s = 0, t;
  int i;
  for (i = 0; i < 4; ++i) {
    t = x[i];
    if (t < 0) goto skip;
    t = std::sqrt(t);
    s += t * x[0];
  skip:
    s += std::sin(t);
  }
  return s;
}
