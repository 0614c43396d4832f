// A value is copied into an integer and back.
#pragma once

#include <cstring>

inline double f(const double* x) {
  double v = x[0] * x[1], w = 0;
  long bits = 0;
  std::memcpy(&bits, &v, sizeof v);  // refused here
  std::memcpy(&w, &bits, sizeof w);
  return w;
}
