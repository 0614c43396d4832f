// Functions for jacobians_test.cpp.
#pragma once

#include <ad/ad.h>

#include <array>
#include <span>
#include <vector>

namespace jacobians {

struct Pose {
  double x, y;
};

// More outputs than inputs.
AD_DIFFERENTIABLE inline std::vector<double> powers(double x, int n) {
  std::vector<double> result = {x};
  for (int i = 1; i < n; ++i) result.push_back(result.back() * x);
  return result;
}

// More inputs than outputs.
AD_DIFFERENTIABLE inline Pose place(const std::array<double, 3>& q, const Pose& origin) {
  return {origin.x + q[0] * q[1], origin.y * q[2]};
}

AD_DIFFERENTIABLE inline void residuals(std::span<const double> x, std::span<double> out) {
  for (std::size_t i = 0; i < out.size(); ++i) out[i] += x[i] * x[i + 1] * x[3];
}

AD_DIFFERENTIABLE inline ad::Tensor layer(const ad::Tensor& w, const ad::Tensor& x) {
  return square(matmul(w, x));
}

}  // namespace jacobians
