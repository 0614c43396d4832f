// A loop changes its own counter and its bound.
#pragma once

#include <cmath>

inline double f(const double* x) {
  double r = 1;
  int n = 6;
  for (int i = 0; i < n; ++i) {
    r = r * x[i % 4] + 1;
    if (x[i % 4] < 0) ++i;
    if (r > 2) --n;
  }
  int i = 1;
  for (; i < 4; i *= 2) r *= x[i];
  for (int a = 0, b = 3; a < b; ++a, --b) r += x[a] * x[b] * r * 0.1;
  for (long k = 9; k > 0; k -= 4) r = 0.5 * r * x[k % 4] + k;
  for (unsigned k = 3; k != 0; --k) r = r * x[k] - 1;
  for (char c = 'a'; c <= 'c'; ++c) r += x[c - 'a'] * r * 0.1;
  for (int k = n - 3; k <= 3; ++k) {
    n = 0;
    r = std::sin(r) * x[k & 3];
  }
  return r * i;
}
