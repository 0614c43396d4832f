// A class template with conversions is used for its own arithmetic.
#pragma once

template <class T>
struct Dual {
  T value, slope;
  Dual(T v = 0, T s = 0) : value(v), slope(s) {}
  friend Dual operator*(const Dual& a, const Dual& b) {
    return {a.value * b.value, a.value * b.slope + a.slope * b.value};
  }
  Dual& operator+=(const Dual& o) {
    value += o.value;
    slope += o.slope;
    return *this;
  }
  Dual operator-() const { return Dual(-value, -slope); }
  explicit operator T() const { return slope; }
  static Dual one() { return {1}; }
};
inline double f(const double* x) {
  Dual<double> t(x[0], 1), p = Dual<double>::one();
  for (int i = 1; i < 4; ++i) {
    p = p * t;
    p += -Dual<double>(x[i]) * 2.0;
  }
  return static_cast<double>(p * p);
}
