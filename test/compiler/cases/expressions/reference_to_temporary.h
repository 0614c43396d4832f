// References bind to temporaries, conversions and extrema.
#pragma once

#include <algorithm>

inline double f(const double* x) {
  double a = x[0], b = x[1];
  const double& sum = a + b;
  const double& top = std::max(a, b);
  const long double& wide = a;
  auto&& product = a * x[2];
  a *= 2;
  b *= 3;
  product *= x[3];
  return sum * top + static_cast<double>(wide) * product;
}
