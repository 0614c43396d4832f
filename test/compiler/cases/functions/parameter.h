// A lambda and a function are passed as a std::function.
#pragma once

#include <cmath>
#include <functional>

inline double integrate(const std::function<double(double)>& g, double a, double b, int n) {
  const double h = (b - a) / n;
  double s = 0.5 * (g(a) + g(b));
  for (int i = 1; i < n; ++i) s += g(a + i * h);
  return s * h;
}

inline double cube(double v) {
  return v * v * v;
}

inline double f(const double* x) {
  return integrate([&](double t) { return std::sin(x[0] * t) * x[1]; }, 0, x[2], 5) *
         integrate(cube, x[3], 1, 3);
}
