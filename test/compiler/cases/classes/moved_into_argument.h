// A vector is moved into the argument of a constructor.
#pragma once

#include <utility>
#include <vector>

struct Data {
  std::vector<double> v;
};

class Model {
  Data d_;
  double s_;

 public:
  explicit Model(Data d) : d_(std::move(d)), s_(d_.v[0] * d_.v[1]) {}
  double at() const { return s_ * d_.v[2]; }
};

inline double f(const double* x) {
  std::vector<double> v(x, x + 3);
  Model m(Data{std::move(v)});
  return m.at() * x[3];
}
