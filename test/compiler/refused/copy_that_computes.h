// A copy constructor does more than copy.
#pragma once

struct Decay {
  double v;
  explicit Decay(double a) : v(a) {}
  Decay(const Decay& o) : v(0.5 * o.v * o.v) {}
};
inline double read(Decay d) {
  return d.v * d.v;
}
inline double f(const double* x) {
  const Decay a(x[0]);    // refused here
  return read(a) * x[1];  // refused here
}
