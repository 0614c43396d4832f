// A function without a body may read a differentiable global.
#pragma once

inline double level;
double read_level();
inline double f(const double* x) {
  level = x[0];
  return level * read_level();  // refused here
}
