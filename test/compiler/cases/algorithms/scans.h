// Scans and maps take the library's functors.
#pragma once

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>

inline double f(const double* x) {
  double a[4], b[4], c[4], d[4];
  std::inclusive_scan(x, x + 4, a, std::multiplies<>());
  std::exclusive_scan(x, x + 4, b, 1.0);
  std::adjacent_difference(a, a + 4, c);
  std::inclusive_scan(x, x + 4, d, std::plus<>(), x[0]);
  std::transform(a, a + 4, b, b, std::minus<double>());
  std::transform(c, c + 4, c, std::negate<>());
  std::transform(c, c + 2, c, static_cast<double (*)(double)>(std::sin));
  return b[3] * c[2] + c[1] * d[3];
}
