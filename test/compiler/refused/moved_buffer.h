// A pointer outlives a swap of its vector.
#pragma once

#include <utility>
#include <vector>

inline double f(const double* x) {
  std::vector<double> a{x[0]}, b{x[1]};
  const double* p = a.data();
  std::swap(a, b);
  return *p * a[0] * a[0];  // refused here
}
