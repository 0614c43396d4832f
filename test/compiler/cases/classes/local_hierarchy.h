// Classes inside the function override a method.
#pragma once

inline double f(const double* x) {
  struct Base {
    virtual double at(double v) const { return v; }
    virtual ~Base() = default;
  };
  struct Sq : Base {
    double k;
    Sq(double k) : k(k) {}
    double at(double v) const override { return k * v * v; }
  };
  Sq s(x[0]);
  Base b;
  const Base& r = x[1] > 0 ? static_cast<const Base&>(s) : b;
  return r.at(x[2]) * x[3];
}
