// A function returns a closure, and lambdas nest.
#pragma once

inline auto scaler(double k) {
  return [k](double v) { return k * k * v; };
}
inline double f(const double* x) {
  const auto scale = scaler(x[0]);
  double sum = 0;
  auto outer = [&](int i) {
    auto inner = [&, i](double v) { sum += scale(v) * x[i]; };
    inner(x[3]);
    inner(sum);
  };
  for (int i = 0; i < 2; ++i) outer(i + 1);
  return sum + [&] { return x[0] * sum; }();
}
