// A handler changes the result.
#pragma once

inline double f(const double* x) {
  double r = x[0];
  try {  // refused here
    r *= x[1];
  } catch (...) {
    r = 0;
  }
  return r;
}
