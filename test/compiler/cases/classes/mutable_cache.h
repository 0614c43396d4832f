// A const method fills a cache.
#pragma once

class Lazy {
  double v_;
  mutable double sq_ = 0;
  mutable bool ok_ = false;

 public:
  explicit Lazy(double v) : v_(v) {}
  void set(double v) {
    v_ = v;
    ok_ = false;
  }
  double sq() const {
    if (!ok_) {
      sq_ = v_ * v_;
      ok_ = true;
    }
    return sq_;
  }
};

inline double use(const Lazy& l) {
  return l.sq() * l.sq();
}

inline double f(const double* x) {
  Lazy l(x[0]);
  double r = use(l);
  l.set(x[1] * x[2]);
  const Lazy k(x[3]);
  return r * use(l) + k.sq();
}
