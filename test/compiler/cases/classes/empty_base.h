// A base without fields reaches those of its derived class.
#pragma once

template <class Derived>
struct Expression {
  double twice() const { return 2 * static_cast<const Derived&>(*this).value(); }
};

struct Product : Expression<Product> {
  Product(double left, double right) : a(left), b(right) {}
  double value() const { return a * b; }
  double a, b;
};

inline double f(const double* x) {
  Product p(x[0], x[1]);
  const double first = p.twice();
  p.a *= x[2];
  return first * p.twice() + x[3];
}
