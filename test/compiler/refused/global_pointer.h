// A global pointer was set before the call, so nothing knows its adjoint.
#pragma once

inline double cells[2];
inline double* where = cells;

inline double f(const double* x) {
  where[0] = x[0] * x[1];  // refused here
  return cells[0] * x[2];
}
