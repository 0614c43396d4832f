// A span is passed on, and then set to other memory.
#pragma once

#include <span>

inline void scale(std::span<double> s, double k) {
  for (double& v : s) v *= k * v;
}

inline double sum(std::span<const double> s) {
  return s.empty() ? 1 : s.front() * sum(s.subspan(1));
}

struct Holder {
  std::span<double> s;
};

inline double f(const double* x) {
  double a[2] = {x[0], x[1]}, b[2] = {x[2], x[3]};
  std::span<double> s = a;
  Holder h{b};
  for (int i = 0; i < 3; ++i) {
    scale(s, x[i]);
    scale(h.s, 0.5);
    s = i % 2 ? std::span<double>(a) : std::span<double>(b);
    h.s = s.first(1);
  }
  const std::span<double> c = s;
  scale(c, 0.3);
  return sum(a) + sum(s) + sum(c);
}
