// Plain C++ for the scalar tape. Only one function has an example, so the verifier makes the other inputs.
#pragma once

#include <ad/adjoint_hooks.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <complex>
#include <cstdio>
#include <numeric>
#include <span>
#include <tuple>
#include <vector>

AD_DIFFERENTIABLE inline double by_count(const double* matrix, const double* v, int rows, int columns) {
  auto sum = 0.0;
  for (int i = 0; i < rows; ++i)
    sum += std::max(std::inner_product(v, v + columns, matrix + i * columns, 0.0), 0.5);
  return sum * v[0];
}

struct Grid {
  int width, height;
  std::vector<double> cells;
  float weights[2];
};

// Reads past the end of a short vector, where no assertion sees it.
AD_DIFFERENTIABLE inline double by_fields(const Grid& grid) {
  const double* cells = grid.cells.data();
  double sum = 0;
  for (int i = 0; i < grid.width * grid.height; ++i) sum += grid.weights[i % 2] * cells[i] * cells[i];
  return sum;
}

AD_DIFFERENTIABLE inline double by_type(const double (&point)[3], std::span<const double> view,
                                        std::complex<double> z, std::array<double, 2>& out) {
  const int whole = point[0] * 3;
  if (whole > 100) std::printf("%g %s\n", point[0], "is large");
  out[1] *= point[1] + whole;
  return point[2] * view[view.size() - 1] * std::norm(z);
}

AD_DIFFERENTIABLE inline double of_a_probability(double p) {
  return std::log(p) * std::log(1 - p);
}

AD_DIFFERENTIABLE inline double on_a_kink(double x) {
  return std::max(x, 0.0);
}

AD_EXAMPLE(on_a_kink) auto at_zero() {
  return std::tuple{0.0};
}

AD_CONST inline double frozen(double x) {
  return 2 * x;
}

AD_DIFFERENTIABLE inline double with_stops(double x) {
  return x * frozen(x) + (x + ad::detach(std::round(x) - x));
}

AD_DIFFERENTIABLE inline double with_hooks(double x, std::array<double, 2> v) {
  ad::on_backward(x, [](double& d_x) { d_x = std::clamp(d_x, -0.01, 0.01); });
  ad::on_backward(v, [](std::array<double, 2>& d_v) { d_v[0] += d_v[1]; });
  return x * v[0] * v[1];
}

inline double cube(double x) {
  return x * x * x;
}

// Off by less than finite differences show.
AD_RULE(cube) inline void cube_backward(double x, double d_result, double& d_x) {
  d_x += 3.00000000003 * x * x * d_result;
}

AD_DIFFERENTIABLE inline double with_a_wrong_rule(double x) {
  return cube(x);
}

AD_DIFFERENTIABLE inline double never_finite(double x) {
  return std::sqrt(-1 - x * x);
}

AD_DIFFERENTIABLE inline double always_flat(double x) {
  return std::floor(x);
}

AD_DIFFERENTIABLE inline double of_a_callback(double x, int (*count)()) {
  return x * count();
}
