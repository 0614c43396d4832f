// Tuples are joined and spread over arguments.
#pragma once

#include <functional>
#include <tuple>

inline double h(double a, int n, double b) {
  return a * n * b;
}

inline double f(const double* x) {
  auto t = std::tuple{x[0], 2, x[1]};
  std::get<0>(t) *= x[2];
  auto u = std::tuple_cat(t, std::make_tuple(x[3]));
  double a, b;
  std::tie(a, std::ignore, b) = t;
  std::tie(a, b) = std::make_pair(b, a * b);
  return std::apply(h, t) * std::get<3>(u) + std::invoke(h, a, 1, b) +
         std::apply([](auto... v) { return (v * ...); }, u);
}
