// A pointer chooses between the input and constants.
#pragma once

#include <vector>

inline const double kTable[2] = {2, 3};
inline std::vector<double> workspace;
inline double f(const double* x) {
  double r = 1;
  workspace.assign(2, x[3]);
  for (int i = 0; i < 3; ++i) {
    const double* p = x[i] > 0 ? x + i : kTable;
    r *= p[0] + p[1];
    workspace[i % 2] *= r;
  }
  return r + workspace[0] * workspace[1];
}
