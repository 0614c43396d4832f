// Vectors are returned, assigned and held in a struct that changes.
#pragma once

#include <cmath>
#include <vector>

struct State {
  std::vector<double> u;
  double time = 0;
};
inline std::vector<double> operator+(std::vector<double> a, const std::vector<double>& b) {
  for (std::size_t i = 0; i < a.size(); ++i) a[i] += b[i];
  return a;
}
inline State advance(const State& s, double k) {
  State n = s;
  for (auto& e : n.u) e = k * std::sin(e);
  n.u = n.u + s.u;
  n.time += k;
  n.u.push_back(n.time);
  return n;
}
inline double f(const double* x) {
  State s{{x[0], x[1]}};
  std::vector<State> history;
  for (int t = 0; t < 3; ++t) {
    history.push_back(s);
    s = advance(s, x[2]);
  }
  return s.u[0] * s.u.back() * history[1].u[1] * x[3];
}
