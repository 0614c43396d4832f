// A lambda takes itself, and another is a default argument's neighbour.
#pragma once

inline double f(const double* x) {
  auto power = [&](auto&& self, int n) -> double { return n == 0 ? 1 : x[n % 4] * self(self, n - 1); };
  return power(power, 5);
}
