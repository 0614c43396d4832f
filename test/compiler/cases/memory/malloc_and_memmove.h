// C's allocation, and an overlapping copy.
#pragma once

#include <cstdlib>
#include <cstring>

inline double f(const double* x) {
  const int n = 4;
  double* v = static_cast<double*>(std::malloc(n * sizeof(double)));
  double* w = (double*)calloc(n, sizeof *w);
  std::memcpy(v, x, n * sizeof(double));
  std::memmove(v + 1, v, 3 * sizeof(double));
  for (int i = 0; i < n; ++i) w[i] += v[i] * x[i];
  const double r = w[1] * w[3] + w[0];
  std::free(v);
  free(w);
  return r;
}
