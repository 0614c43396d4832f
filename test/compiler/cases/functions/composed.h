// Lambdas capture other functions by value.
#pragma once

#include <cmath>
#include <functional>

using Fn = std::function<double(const double&)>;

inline Fn compose(Fn a, Fn b) {
  return [a, b](double v) { return a(b(v)); };
}

inline Fn scale(double k) {
  return [k](double v) { return k * v; };
}

inline double f(const double* x) {
  Fn g = compose(scale(x[0]), [](double v) { return std::sin(v); });
  g = compose(g, scale(x[1]));
  return g(x[2]) * g(x[3]);
}
