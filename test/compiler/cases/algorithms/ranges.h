// The algorithms of std::ranges take whole vectors.
#pragma once

#include <algorithm>
#include <vector>

inline double f(const double* x) {
  std::vector<double> v(x, x + 4), w(4);
  std::ranges::sort(v);
  std::ranges::transform(v, w.begin(), [](double a) { return a * a; });
  std::ranges::reverse(w);
  return std::ranges::max(w) * w[1] + *std::ranges::min_element(v);
}
