// The energy of a chain of springs.
#pragma once
#include <ad/annotations.h>

AD_DIFFERENTIABLE inline double energy(const double* x, int n) {
  double sum = 0;
  for (int i = 1; i < n; ++i) {
    const double gap = x[i] - x[i - 1];
    sum += gap * gap;
  }
  return sum;
}
