// Items are removed, and a pair of iterators is unpacked.
#pragma once

#include <algorithm>
#include <numeric>
#include <vector>

inline double f(const double* x) {
  std::vector<double> v(x, x + 4);
  v.erase(std::remove_if(v.begin(), v.end(), [](double a) { return a < 0; }), v.end());
  auto [lo, hi] = std::minmax_element(v.begin(), v.end());
  auto p = std::minmax(x[0], x[1]);
  return *lo * *hi * p.first + p.second * std::reduce(v.begin(), v.end());
}
