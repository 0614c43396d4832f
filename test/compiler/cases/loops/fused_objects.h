// A sum over objects with constructors and private fields.
#pragma once

#include <cmath>

class A {
  double a, b;

 public:
  A(double u, double v) : a(u * v), b(std::sin(v)) {}
  double g(double t) const { return std::exp(-a * t) * b; }
};

inline double f(const double* x) {
  A o(x[0], x[1]);
  double s = 0;
  for (int i = 0; i < 4; ++i) {
    A p(x[i] * 0.3, x[3]);
    s += o.g(0.1 * i) * p.g(x[2]);
  }
  return s;
}
