// A rule that fits nothing would be ignored.
#pragma once

#include <ad/annotations.h>

inline double g(double v) {
  return v;
}
AD_RULE(g) inline void g_backward(double d_result, double& d_w) {  // refused here
  d_w += d_result;
}
inline double f(const double* x) {
  return g(x[0]);
}
