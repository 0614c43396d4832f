// Random numbers are drawn once.
#pragma once

#include <random>

inline double f(const double* x) {
  std::mt19937 random(3);
  std::normal_distribution<double> normal;
  double r = x[0];
  for (int i = 0; i < 5; ++i) r = r * (1 + 0.1 * x[1] * normal(random)) + x[2 + random() % 2];
  return r;
}
