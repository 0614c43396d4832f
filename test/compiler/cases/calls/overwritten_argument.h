// A callee reads a vector in nested loops, and the caller then overwrites it.
#pragma once

#include <cmath>
#include <vector>

inline void multiply(const double* matrix, const double* in, double* out) {
  for (int r = 0; r < 2; ++r) {
    out[r] = 0;
    for (int c = 0; c < 2; ++c) out[r] += matrix[2 * r + c] * in[c];
  }
}
inline double f(const double* x) {
  std::vector<double> state{1, 0.5}, next(2);
  for (int t = 0; t < 3; ++t) {
    multiply(x, state.data(), next.data());
    for (int i = 0; i < 2; ++i) state[i] = std::sin(next[i]);
  }
  return state[0] * state[1];
}
