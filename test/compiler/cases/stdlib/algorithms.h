// Algorithms transform, search, sort and append.
#pragma once

#include <algorithm>
#include <iterator>
#include <numeric>
#include <vector>

inline double f(const double* x) {
  std::vector<double> v(x, x + 4), w(4), kept;
  const double gain = x[0];
  std::transform(v.begin(), v.end(), w.begin(), [&](double e) { return e * gain + 1; });
  std::sort(v.begin(), v.end(), [](double a, double b) { return a * a < b * b; });
  std::reverse(w.begin(), w.end());
  std::copy_if(w.begin(), w.end(), std::back_inserter(kept), [](double e) { return e > 0; });
  std::for_each(kept.begin(), kept.end(), [&](double& e) { e *= v[1]; });
  std::fill(w.begin(), w.begin() + 1, x[2]);
  std::rotate(v.begin(), v.begin() + 1, v.end());
  const auto found = std::find_if(v.begin(), v.end(), [](double e) { return e < 0; });
  double r = *found * std::count_if(v.begin(), v.end(), [](double e) { return e > 0; });
  std::sort(w.begin(), w.end());
  for (auto it = w.cbegin(); it != w.cend(); ++it) r = r * 0.5 + *it * v[it - w.cbegin()];
  return r +
         std::reduce(kept.begin(), kept.end()) * std::transform_reduce(v.begin(), v.end(), w.begin(), 0.0);
}
