// A global pointer hands out parts of a buffer.
#pragma once

inline double storage[8];

inline double* cursor;

inline double* take(int n) {
  double* p = cursor;
  cursor += n;
  return p;
}

inline double f(const double* x) {
  cursor = storage;
  double* a = take(2);
  double* b = take(2);
  for (int i = 0; i < 2; ++i) {
    a[i] = x[i] * x[i + 2];
    b[i] = a[i] * x[0];
  }
  return a[0] * b[1];
}
