// A callee stores a value in a buffer of bytes.
#pragma once

inline void put(double* where, double v) {
  *where = v;
}
inline double f(const double* x) {
  alignas(double) char bytes[sizeof(double)];
  put(reinterpret_cast<double*>(bytes), x[0]);  // refused here
  return *reinterpret_cast<double*>(bytes) * x[1];
}
