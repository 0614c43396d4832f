// A library container holds differentiable values.
#pragma once

#include <map>

inline double f(const double* x) {
  std::map<int, double> m;
  m[1] = x[0];            // refused here
  return m.at(1) * x[1];  // refused here
}
