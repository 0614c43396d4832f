// A class has const members, and a constructor that may throw.
#pragma once

#include <cmath>
#include <stdexcept>
#include <vector>

class Gauss {
 public:
  Gauss(double m, double s) : m_(m), inv_(1 / s) {
    if (s == 0) throw std::invalid_argument("s");
    norm_ = std::log(s * s);
  }
  double operator()(double v) const { return (v - m_) * (v - m_) * inv_ + norm_; }

 private:
  const double m_, inv_;
  double norm_;
};

inline double f(const double* x) {
  Gauss g(x[0], x[1]);
  std::vector<Gauss> gs;
  gs.emplace_back(x[2], x[1]);
  gs.push_back(g);
  return g(x[2]) * gs[0](x[3]) + gs[1](1);
}
