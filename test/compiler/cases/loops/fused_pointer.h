// A sum reads through a pointer that it moves between two arrays.
#pragma once

#include <cmath>

inline double f(const double* x) {
  double a[2] = {x[0], x[1]}, b[2] = {x[2], x[3]};
  double s = 0;
  const double* p = a;
  for (int i = 0; i < 5; ++i) {
    s += std::sin(p[0] * p[1] * i);
    p = p == a ? b : a;
  }
  return s;
}
