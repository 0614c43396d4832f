// A std::function holds a function, a functor and a lambda in turn.
#pragma once

#include <functional>

inline double half(double v) {
  return 0.5 * v * v;
}

struct Scale {
  double k;
  double operator()(double v) const { return k * v; }
};

inline double f(const double* x) {
  std::function<double(double)> g = half;
  double r = g(x[0]);
  if (x[1] > 0) g = Scale{x[2]};
  r += g(x[3]);
  double w = x[1];
  g = [&w](double v) {
    w *= v;
    return w + v;
  };
  r *= g(x[2]);
  return r + g(w);
}
