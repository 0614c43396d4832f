// Each iteration of a sum allocates and frees its scratch memory.
#pragma once

#include <cmath>
#include <cstdlib>

inline double f(const double* x) {
  double s = 0;
  for (int i = 0; i < 5; ++i) {
    double* t = static_cast<double*>(std::malloc(3 * sizeof(double)));
    for (int k = 0; k < 3; ++k) t[k] = std::sin(x[k] * i);
    s += t[0] * t[1] / (2 + t[2]);
    std::free(t);
  }
  return s;
}
