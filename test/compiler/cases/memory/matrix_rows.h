// Rows of a two-dimensional array are passed and copied.
#pragma once

#include <cstring>

inline double dot(const double (&a)[2], const double b[]) {
  return a[0] * b[0] + a[1] * b[1];
}
struct Grid {
  double cells[2][2];
};
inline void square(double m[][2]) {
  double t[2][2];
  std::memcpy(t, m, sizeof t);
  for (int i = 0; i < 2; ++i)
    for (int j = 0; j < 2; ++j) m[i][j] = t[i][0] * t[0][j] + t[i][1] * t[1][j];
}
inline double f(const double* x) {
  Grid g{{{x[0], x[1]}, {x[2], x[3]}}};
  const Grid old = g;
  square(g.cells);
  return dot(g.cells[0], old.cells[1]) + dot(old.cells[0], g.cells[1]);
}
