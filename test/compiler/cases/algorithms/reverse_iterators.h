// Algorithms run backwards.
#pragma once

#include <algorithm>
#include <array>
#include <numeric>
#include <vector>

inline double f(const double* x) {
  std::array<double, 4> a{x[0], x[1], x[2], x[3]}, b;
  std::copy(a.rbegin(), a.rend(), b.begin());
  std::vector<double> v(a.rbegin(), a.rend());
  std::sort(v.rbegin(), v.rend());
  std::partial_sum(b.rbegin(), b.rend(), b.rbegin());
  return std::inner_product(a.begin(), a.end(), b.rbegin(), v[0] * v[1]);
}
