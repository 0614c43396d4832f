// Rows are allocated one by one.
#pragma once

#include <utility>

inline double** make(int n) {
  double** m = new double*[n];
  for (int i = 0; i < n; ++i) m[i] = new double[n]();
  return m;
}
inline double f(const double* x) {
  double** m = make(2);
  for (int i = 0; i < 4; ++i) m[i / 2][i % 2] += x[i] * x[0];
  std::swap(m[0], m[1]);
  const double r = m[0][0] * m[1][1] - m[0][1] * m[0][1];
  for (int i = 0; i < 2; ++i) delete[] m[i];
  delete[] m;
  return r;
}
