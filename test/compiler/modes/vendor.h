// Stands for a library that a model cannot edit. plain_test.cpp defines what has no body here.
#pragma once
#pragma GCC system_header

#include <cmath>
#include <cstring>

extern "C" double vendor_cube(double);

namespace vendor {

struct Point {
  double x, y;
};

double norm(const Point& __p);
double norm(double __a, double __b, double __c);
void stretch(double*, int, double);
Point rotate(const Point& __p, double __angle);

template <class T>
T twice_squared(T __t) {
  T copy;
  std::memcpy(&copy, &__t, sizeof(T));
  return 2 * copy * copy;
}

class Spline {
 public:
  explicit Spline(int order) : order_(order) {}
  double operator()(double __t) const;
  double slope(double __t) const { return order_ * std::pow(__t, order_ - 1); }

 private:
  int order_;
};

}  // namespace vendor
