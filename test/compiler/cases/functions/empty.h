// A std::function may hold nothing.
#pragma once

#include <functional>

inline double run(double v, const std::function<double(double)>& g = nullptr) {
  return g ? g(v) : v * v;
}

inline double f(const double* x) {
  std::function<double(double)> g;
  if (x[0] > 0) g = [&](double v) { return v * x[1]; };
  double r = run(x[2], g) + run(x[3]);
  if (g != nullptr) r *= g(r);
  g = nullptr;
  return r + run(x[0], g);
}
