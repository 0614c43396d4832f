// Tuples are unpacked and ignored, and arrays nest.
#pragma once

#include <algorithm>
#include <array>
#include <tuple>
#include <utility>

inline std::tuple<double, int, std::array<double, 2>> parts(double a, double b) {
  return {a * b, 2, {a, b * b}};
}
inline double f(const double* x) {
  auto [p, n, v] = parts(x[0], x[1]);
  double q;
  std::tie(q, std::ignore, v) = parts(p, v[1]);
  std::array<std::array<double, 2>, 2> m{};
  m[1].fill(x[2]);
  m[0] = v;
  std::pair<int, double> best{0, x[3]};
  best = std::make_pair(1, best.second * q);
  const auto [low, high] = std::minmax(x[0], x[1]);
  return n * m[0][1] * m[1][0] + best.second * low + high * std::get<0>(m[0]);
}
