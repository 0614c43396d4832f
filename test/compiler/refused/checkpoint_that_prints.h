// A second run would print a second time.
#pragma once

#include <ad/annotations.h>

#include <cstdio>

AD_CHECKPOINT inline double logged(double v) {
  std::printf("%g\n", v);  // refused here
  return v * v;
}

inline double f(const double* x) {
  return x[1] * logged(x[0]);
}
