// Messages show differentiable values, and an exception is not thrown.
#pragma once

#include <iostream>
#include <map>
#include <stdexcept>
#include <string>

inline double f(const double* x) {
  double r = x[0];
  std::string trail;
  std::map<int, int> counts;
  for (int i = 1; i < 4; ++i) {
    r *= x[i];
    trail += 'a';
    ++counts[i % 2];
    if (r > 1e6) std::cerr << "large: " << r << std::endl;
    if (r != r) throw std::runtime_error("not a number: " + std::to_string(r));
  }
  for (const auto& [key, count] : counts) r += key * count * r;
  return r * static_cast<double>(trail.size());
}
