// A heap and a partition rearrange the values.
#pragma once

#include <algorithm>
#include <vector>

inline double f(const double* x) {
  std::vector<double> v(x, x + 4);
  std::make_heap(v.begin(), v.end());
  std::pop_heap(v.begin(), v.end());
  std::stable_partition(v.begin(), v.end() - 1, [](double a) { return a > 0; });
  return v.back() * v[0] + v[1] * v[1];
}
