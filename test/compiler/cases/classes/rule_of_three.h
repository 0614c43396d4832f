// A class copies, moves and frees its own memory.
#pragma once

#include <algorithm>
#include <utility>

class Vec {
 public:
  explicit Vec(int n) : n_(n), d_(new double[n]()) {}
  Vec(const Vec& o) : n_(o.n_), d_(new double[o.n_]) { std::copy(o.d_, o.d_ + n_, d_); }
  Vec(Vec&& o) noexcept : n_(o.n_), d_(o.d_) {
    o.d_ = nullptr;
    o.n_ = 0;
  }
  Vec& operator=(Vec o) {
    std::swap(n_, o.n_);
    std::swap(d_, o.d_);
    return *this;
  }
  ~Vec() { delete[] d_; }
  double& operator[](int i) { return d_[i]; }
  double operator[](int i) const { return d_[i]; }
  friend Vec operator*(const Vec& a, const Vec& b) {
    Vec r(a.n_);
    for (int i = 0; i < a.n_; ++i) r[i] = a[i] * b[i];
    return r;
  }

 private:
  int n_;
  double* d_;
};

inline double f(const double* x) {
  Vec a(2), b(2);
  a[0] = x[0];
  a[1] = x[1];
  b[0] = x[2];
  b[1] = x[3];
  Vec c = a;
  c = c * b;
  a = c * a;
  return a[0] * c[1];
}
