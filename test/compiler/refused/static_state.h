// A static variable would exist twice.
#pragma once

inline double f(const double* x) {
  static double last = 0;  // refused here
  last += x[0];
  return last * x[1];
}
