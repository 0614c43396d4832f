// Each function calls the next in two places, so saved structs that all nested would have 2^32 parts.
#pragma once

#include <cmath>

template <int N>
double level(double a, double b) {
  if constexpr (N == 0) {
    return a * b;
  } else {
    a += 0.05 * std::sin(a * b);
    if (N % 3 == 0 && b > 0) return level<N - 1>(a, b) * std::cos(0.1 * a);
    return level<N - 1>(a, -b) + 0.1 * a * a;
  }
}

inline double f(const double* x) {
  return level<32>(x[0], x[1]) * level<7>(x[2], x[3]);
}
