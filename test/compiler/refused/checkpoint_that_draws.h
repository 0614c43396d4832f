// A second run would draw other numbers.
#pragma once

#include <ad/annotations.h>

#include <cstdlib>

inline double f(const double* x) {
  double v = x[0];
  AD_CHECKPOINT for (int t = 0; t < 9; ++t) {
    v *= x[1] * std::rand();  // refused here
  }
  return v;
}
