// Each use of the library that adtool cannot follow has an error of its own.
#pragma once

#include <functional>
#include <valarray>

inline double product(double a, double b) {
  return a * b;
}

inline double f(const double* x) {
  const auto scaled = std::bind_front(product, x[0]);  // refused here
  const std::valarray<double> values(x, 4);            // refused here
  return scaled(values.sum());                         // refused here
}
