// A vector of functions is applied in order.
#pragma once

#include <cmath>
#include <functional>
#include <vector>

inline double f(const double* x) {
  std::vector<std::function<double(double)>> stages;
  for (int i = 0; i < 3; ++i) stages.push_back([k = x[i]](double v) { return std::tanh(k * v + 1); });
  stages.emplace_back([x](double v) { return v * x[0]; });
  double v = x[3];
  for (const auto& s : stages) v = s(v);
  return v;
}
