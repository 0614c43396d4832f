// A recursive function steps a pointer and fills an array.
#pragma once

inline void scan(const double* from, const double* end, double* to, double carry) {
  if (from == end) return;
  *to = carry * *from++;
  scan(from, end, to + 1, *to + 1);
}
inline double f(const double* x) {
  double v[4];
  scan(x, x + 4, v, x[3]);
  return v[3] * v[1];
}
