// Constructors allocate memory and fill it.
#pragma once

#include <algorithm>
#include <cstdlib>
#include <memory>

class Grid {
  int n_;
  std::unique_ptr<double[]> d_;

 public:
  Grid(int n, double v) : n_(n), d_(std::make_unique<double[]>(n)) {
    for (int i = 0; i < n; ++i) d_[i] = v * v + i;
  }
  double& at(int i) { return d_[i]; }
};

class CBuf {
 public:
  double* d;
  CBuf(const double* x, int n) {
    d = (double*)malloc(n * sizeof(double));
    for (int i = 0; i < n; ++i) d[i] = x[i] * x[i];
  }
  ~CBuf() { free(d); }
};

inline double f(const double* x) {
  Grid g(3, x[0]);
  CBuf c(x + 1, 3);
  g.at(1) *= c.d[0];
  return g.at(1) * g.at(2) * c.d[2] + c.d[1];
}
