// An optional is set on one branch.
#pragma once

#include <cmath>
#include <optional>

inline std::optional<double> safe_root(double v) {
  if (v < 0) return std::nullopt;
  return std::sqrt(v);
}
inline double f(const double* x) {
  std::optional<double> best;
  double r = 1;
  for (int i = 0; i < 4; ++i) {
    if (auto root = safe_root(x[i])) {
      r *= *root;
      if (!best || *root > best.value()) best = root;
    }
  }
  return r * best.value_or(1) + safe_root(x[1]).value_or(x[2]);
}
