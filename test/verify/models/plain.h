// Plain C++ functions with each kind of parameter and result that the verifier binds.
#pragma once

#include <ad/annotations.h>

#include <cmath>
#include <tuple>
#include <vector>

namespace plain {

AD_DIFFERENTIABLE inline double energy(const double* x, int n) {
  double sum = 0;
  for (int i = 1; i < n; ++i) {
    const double gap = x[i] - x[i - 1];
    sum += gap * gap;
  }
  return sum;
}

AD_EXAMPLE(energy) auto energy_example() {
  return std::tuple{std::vector{0.5, -1.25, 2.0, 0.1}, 4};
}

struct Body {
  double mass;
  double height;
};

AD_DIFFERENTIABLE inline double potential(const std::vector<Body>& bodies, AD_CONST double gravity) {
  double sum = 0;
  for (const Body& body : bodies) sum += gravity * body.mass * body.height;
  return sum;
}

AD_EXAMPLE(potential) auto potential_example() {
  return std::tuple{std::vector<Body>{{1, 2}, {3, 4}, {5, 6}}, 9.81};
}

AD_DIFFERENTIABLE inline void rotate(float* point, float angle) {
  const float x = point[0];
  point[0] = std::cos(angle) * x - std::sin(angle) * point[1];
  point[1] = std::sin(angle) * x + std::cos(angle) * point[1];
}

AD_EXAMPLE(rotate) auto rotate_example() {
  return std::tuple{std::vector{1.0F, 2.0F}, 0.7};
}

AD_DIFFERENTIABLE inline double norm(double x, double y) {
  return std::sqrt(x * x + y * y);
}

AD_DIFFERENTIABLE inline double norm(const std::vector<double>& v) {
  return std::sqrt(v[0] * v[0] + v[1] * v[1]);
}

AD_EXAMPLE(norm) auto norm_of_numbers() {
  return std::tuple{3, 4};
}

AD_EXAMPLE(norm) auto norm_of_vector() {
  return std::tuple{std::vector{3.0, 4.0}};
}

}  // namespace plain
