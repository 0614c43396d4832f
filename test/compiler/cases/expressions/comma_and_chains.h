// Commas, chained assignments and increments in calls.
#pragma once

inline double pair_up(double a, double& b) {
  b *= a;
  return b + a;
}
inline double f(const double* x) {
  double a, b, c;
  a = b = c = x[0] * x[1];
  int i = 0;
  double v[3] = {x[i++], x[i++], a *= 2};
  b += (c *= x[2], c * a);
  v[--i] *= pair_up(x[3], c);
  (a += b) *= v[1];
  a = -a;
  int n = 1;
  n += x[0] * 0;
  return +a * v[2] / n + !i + (b > c) * c + sizeof(double) * v[0];
}
