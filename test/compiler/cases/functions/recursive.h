// A lambda calls itself through the std::function that holds it.
#pragma once

#include <functional>

inline double f(const double* x) {
  std::function<double(int)> go = [&](int n) -> double { return n == 0 ? x[0] : x[n] * go(n - 1) + 1; };
  return go(3);
}
