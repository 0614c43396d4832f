// A callee chooses the variable that its caller writes.
#pragma once

inline double& larger(double& a, double& b) {
  if (a > b) return a;
  return b;
}
inline const double* first_negative(const double* v, int n) {
  for (int i = 0; i < n; ++i)
    if (v[i] < 0) return v + i;
  return nullptr;
}
inline double f(const double* x) {
  double a = x[0], b = x[1];
  larger(a, b) *= x[2];
  double& c = larger(a, b);
  c = c * c;
  const double* p = first_negative(x, 4);
  return a * b + (p ? *p * x[3] : 0.0);
}
