// Pointers walk over the input and over a local array.
#pragma once

inline double f(const double* x) {
  double v[4], *out = v;
  for (const double* p = x; p != x + 4; ++p) {
    if (*p < -1.5) {
      *out++ = 1;
      continue;
    }
    *out++ = *p * p[p == x ? 1 : -1];
  }
  double r = 1;
  while (out-- != v + 1) r = r * *out + v[out - v - 1];
  double* rows[2] = {v, v + 2};
  double** row = rows;
  row[1][0] *= r;
  return rows[0][1] * v[2];
}
