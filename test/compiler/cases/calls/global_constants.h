// Namespace constants, a global lambda and a static member are read.
#pragma once

#include <algorithm>
#include <vector>

inline constexpr auto kSquare = [](double v) { return v * v; };
struct Limits {
  static constexpr double kTop = 3;
  static inline double gain = 2;
  static double clip(double v) { return std::min(v, kTop) * gain; }
};
inline const std::vector<double> kWeights = {1, 2, 3, 4};
inline double f(const double* x) {
  double r = 0;
  for (std::size_t i = 0; i < kWeights.size(); ++i) r += kWeights[i] * Limits::clip(kSquare(x[i]));
  return r * r;
}
