// A std::function holds a function of <cmath>, which is noexcept.
#pragma once

#include <cmath>
#include <functional>

inline double f(const double* x) {
  std::function<double(double)> g = static_cast<double (*)(double)>(std::sin);
  std::function<double()> lazy = [&] { return g(x[0]) * x[1]; };
  std::function<bool(double)> keep = [&](double v) { return v > x[3]; };
  return keep(x[2]) ? lazy() * x[2] : lazy() + x[3] * x[3];
}
