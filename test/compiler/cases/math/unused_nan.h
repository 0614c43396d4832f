// A value that is not a number is computed, and then not chosen.
#pragma once

#include <cmath>

inline double f(const double* x) {
  double sum = 0;
  for (int i = 0; i < 4; ++i) {
    const double root = std::sqrt(x[i]), scaled = root * x[0];
    const double safe = x[i] > 0 ? scaled : x[i];
    double logarithm = std::log(x[i]);
    if (x[i] <= 0) logarithm = 0;
    sum += safe * safe + logarithm + std::fmax(std::pow(x[i], 1.5), 0.01);
  }
  return sum;
}
