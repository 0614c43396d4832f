// Conjugate gradients solve a system whose matrix is a closure.
#pragma once

#include <vector>

template <class A>
std::vector<double> solve(A apply, const std::vector<double>& b) {
  std::vector<double> s(b.size()), r = b, p = b;
  auto dot = [](const std::vector<double>& u, const std::vector<double>& v) {
    double sum = 0;
    for (std::size_t i = 0; i < u.size(); ++i) sum += u[i] * v[i];
    return sum;
  };
  double old = dot(r, r);
  for (int k = 0; k < 2; ++k) {
    const auto q = apply(p);
    const double step = old / dot(p, q);
    for (std::size_t i = 0; i < s.size(); ++i) {
      s[i] += step * p[i];
      r[i] -= step * q[i];
    }
    const double now = dot(r, r);
    for (std::size_t i = 0; i < s.size(); ++i) p[i] = r[i] + now / old * p[i];
    old = now;
  }
  return s;
}
inline double f(const double* x) {
  const auto s = solve(
      [&](const std::vector<double>& v) {
        std::vector<double> w(3);
        for (int i = 0; i < 3; ++i)
          w[i] = (4 + x[i]) * v[i] + (i > 0 ? v[i - 1] : 0) + (i < 2 ? v[i + 1] : 0);
        return w;
      },
      {1, x[3], 2});
  return s[0] * s[2];
}
