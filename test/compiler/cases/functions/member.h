// A class keeps a std::function in a private member.
#pragma once

#include <cmath>
#include <functional>
#include <utility>

class Solver {
 public:
  explicit Solver(std::function<double(double)> g) : g_(std::move(g)) {}
  double run(double v) const {
    for (int i = 0; i < 3; ++i) v = g_(v);
    return v;
  }

 private:
  std::function<double(double)> g_;
};

inline double f(const double* x) {
  double a = x[0] * x[1];
  Solver s([a](double v) { return std::cos(a * v); });
  return s.run(x[2]) * x[3];
}
