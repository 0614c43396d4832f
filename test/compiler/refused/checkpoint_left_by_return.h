// The iterations of a checkpointed loop run in a function of their own.
#pragma once

#include <ad/annotations.h>

inline double f(const double* x) {
  double v = x[0];
  AD_CHECKPOINT for (int t = 0; t < 9; ++t) {  // refused here
    if (v > 4) return v;
    v *= x[1];
  }
  return v;
}
