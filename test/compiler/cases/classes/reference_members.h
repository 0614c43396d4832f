// A class holds a reference and a const member.
#pragma once

struct Tally {
  Tally(double& total, double weight) : total_(total), weight_(weight * weight) {}
  void add(double v) const { total_ += weight_ * v * total_; }
  double& total_;
  const double weight_;
};
inline double f(const double* x) {
  double total = x[0];
  const Tally tally(total, x[1]);
  tally.add(x[2]);
  tally.add(x[3]);
  return total;
}
