// References are wrapped for an algorithm and in a variable.
#pragma once

#include <algorithm>
#include <functional>

struct Acc {
  double s = 1;
  void operator()(double v) { s *= v; }
};

inline void bump(double& a, double b) {
  a *= b;
}

inline double f(const double* x) {
  Acc acc;
  std::for_each(x, x + 3, std::ref(acc));
  double a = x[3];
  std::reference_wrapper<double> r = a;
  r.get() *= x[0];
  bump(r, x[1]);
  return acc.s + a;
}
