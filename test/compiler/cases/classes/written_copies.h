// Hand-written copies take every member as it is.
#pragma once

#include <algorithm>
#include <vector>

struct A {
  double a, v[2];
  std::vector<double> w;
  int n = 0;
  A(double p, double q) : a(p), v{p * q, q}, w(2, q) {}
  double first() const { return a; }
  A(const A& o) : a(o.first()), v{o.v[0], o.v[1]}, w(o.w.begin(), o.w.end()), n(o.n) {}
  A& operator=(const A& o) {
    if (this == &o) return *this;
    a = o.a;
    for (int i = 0; i < 2; ++i) v[i] = o.v[i];
    w.resize(o.w.size());
    std::copy(o.w.begin(), o.w.end(), w.begin());
    n = o.n;
    return *this;
  }
};

inline double f(const double* x) {
  A p(x[0], x[1]), q(x[2], x[3]);
  A r = p;
  r.a *= q.v[0];
  q = r;
  return q.a * q.w[1] * q.v[0];
}
