// A counted loop that saves nothing, and one that runs until it converges.
#pragma once

#include <ad/annotations.h>

#include <cmath>
#include <tuple>
#include <vector>

AD_DIFFERENTIABLE inline double energy(const double* x, int n) {
  double sum = 0;
  for (int i = 1; i < n; ++i) {
    const double gap = x[i] - x[i - 1];
    sum += gap * gap;
  }
  return sum;
}

AD_EXAMPLE(energy) auto energy_example() {
  return std::tuple{std::vector{0.5, -1.0, 2.0}, 3};
}

AD_DIFFERENTIABLE inline double root(double target) {
  if (target <= 0) return 0;
  double guess = target;
  while (std::fabs(guess * guess - target) > 1e-13) guess = 0.5 * (guess + target / guess);
  return guess;
}

AD_EXAMPLE(root) auto root_example() {
  return std::tuple{3.0};
}
