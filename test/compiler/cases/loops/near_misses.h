// Loops that look like independent sums and are not.
#pragma once

#include <cmath>

inline double f(const double* x) {
  double left[3] = {x[0], x[1], x[2]};
  double stale = 0, fed = x[3], squared = 0, cut = 0;
  for (int i = 0; i < 5; ++i) {
    for (int k = 0; k < 2; ++k) left[k + i % 2] = std::sin(x[k] * i);
    for (const double each : left) stale += std::cos(each);
  }
  for (int i = 0; i < 5; ++i) fed += std::sin(fed * x[0]);
  for (int i = 0; i < 5; ++i) squared += std::sin(x[1] * i);
  for (int i = 0; i < 5; ++i) {
    cut += std::sin(x[2] * i);
    if (i == 3) break;
    cut += std::cos(x[3] * i);
  }
  return stale + fed + squared * squared + cut;
}
