// A destructor changes a variable.
#pragma once

struct Doubler {
  double& v;
  ~Doubler() { v *= 2; }
};
inline double f(const double* x) {
  double a = x[0];
  {
    Doubler guard{a};  // refused here
  }
  return a;
}
