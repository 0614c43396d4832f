// A fold expression and a recursive pack.
#pragma once

#include <utility>

template <class... T>
double squares(T... v) {
  return ((v * v) + ...);
}
inline double product() {
  return 1;
}
template <class... Rest>
double product(double first, Rest&&... rest) {
  return first * product(std::forward<Rest>(rest)...);
}
inline double f(const double* x) {
  double a = x[0];
  const double old = std::exchange(a, x[1]);
  return old * a * squares(x[0], x[1], 2) * product(x[2], x[3], x[0] + 1);
}
