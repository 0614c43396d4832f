// OpenMP loops whose adjoints are shared out in each of the ways. Each returns a number.
#pragma once

#include <ad/annotations.h>

#include <cmath>
#include <cstddef>
#include <vector>

namespace loops {

using Array = std::vector<double>;

// Each iteration owns its element.
AD_DIFFERENTIABLE inline double softplus(const Array& x) {
  double sum = 0;
#pragma omp parallel for reduction(+ : sum)
  for (const double each : x) sum += std::log(1 + std::exp(each));
  return sum;
}

// All iterations read all of x.
AD_DIFFERENTIABLE inline double layer(const Array& x, const Array& weights) {
  const std::size_t n = x.size();
  double loss = 0;
#pragma omp parallel for reduction(+ : loss)
  for (std::size_t i = 0; i < weights.size() / n; ++i) {
    double sum = 0;
#pragma omp simd reduction(+ : sum)
    for (std::size_t j = 0; j < n; ++j) sum += weights[i * n + j] * x[j];
    loss += std::tanh(sum);
  }
  return loss;
}

// Neighbouring rows read the same elements.
AD_DIFFERENTIABLE inline double surface(const Array& height, int n) {
  double area = 0;
#pragma omp parallel for reduction(+ : area)
  for (int i = 1; i < n - 1; ++i) {
    for (int j = 1; j < n - 1; ++j) {
      const double across = height[i * n + j + 1] - height[i * n + j - 1];
      const double down = height[(i + 1) * n + j] - height[(i - 1) * n + j];
      area += std::sqrt(1 + across * across + down * down);
    }
  }
  return area;
}

// Every pair of points meets.
AD_DIFFERENTIABLE inline double potential(const Array& x, const Array& y) {
  double energy = 0;
#pragma omp parallel for reduction(+ : energy)
  for (std::size_t i = 0; i < x.size(); ++i) {
    for (std::size_t j = 0; j < x.size(); ++j)
      energy += 1 / std::sqrt((x[i] - x[j]) * (x[i] - x[j]) + (y[i] - y[j]) * (y[i] - y[j]) + 0.1);
  }
  return energy;
}

// The data decide which iterations meet.
AD_DIFFERENTIABLE inline double lookups(const Array& table, const std::vector<int>& ids) {
  double sum = 0;
#pragma omp parallel for reduction(+ : sum)
  for (const int id : ids) sum += std::sin(table[id]);
  return sum;
}

}  // namespace loops
