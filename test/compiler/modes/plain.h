// Plain C++ for plain_test.cpp, which is generated in reverse, forward and hvp modes.
#pragma once

#include <ad/adjoint_hooks.h>

#include <cmath>
#include <utility>
#include <vector>

#include "vendor.h"

namespace plain {

using vendor::Point;

AD_RULE(vendor_cube) inline void cube_backward(double t, double d_result, double& d_t) {
  d_t += 3 * t * t * d_result;
}

AD_RULE(vendor::norm) inline void norm_backward(const Point& p, double result, double d_result, Point& d_p) {
  d_p.x += d_result * p.x / result;
  d_p.y += d_result * p.y / result;
}

template <class T>
AD_RULE(vendor::twice_squared)
void twice_squared_backward(T t, T d_result, T& d_t) {
  d_t += 4 * t * d_result;
}

AD_RULE(vendor::Spline::operator())
inline void spline_backward(const vendor::Spline& self, double t, double d_result, double& d_t) {
  d_t += self.slope(t) * d_result;
}
AD_RULE(vendor::Spline::slope)
inline void slope_backward(const vendor::Spline& self, double t, double d_result, double& d_t) {
  d_t += 2 * self.slope(t) / t * d_result;  // the model's spline is cubic
}

AD_RULE(vendor::rotate)
inline void rotate_backward([[maybe_unused]] const Point& p, double angle, const Point& result,
                            const Point& d_result, Point& d_p, double& d_angle) {
  const Point back = vendor::rotate(d_result, -angle);
  d_p.x += back.x;
  d_p.y += back.y;
  d_angle += result.x * d_result.y - result.y * d_result.x;
}

AD_RULE(vendor::rotate)
inline Point rotate_jvp([[maybe_unused]] const Point& p, double angle, const Point& result, const Point& d_p,
                        double d_angle) {
  const Point turned = vendor::rotate(d_p, angle);
  return {turned.x - result.y * d_angle, turned.y + result.x * d_angle};
}

AD_RULE(vendor::stretch)
inline void stretch_backward([[maybe_unused]] const double* values, int n, [[maybe_unused]] double offset,
                             double* d_values, double& d_offset) {
  for (int i = 0; i < n; ++i) {
    d_offset += d_values[i];
    d_values[i] *= 2;
  }
}
AD_RULE(vendor::stretch)
inline void stretch_jvp(double* values, int n, double offset, double* d_values, double d_offset) {
  vendor::stretch(values, n, offset);
  vendor::stretch(d_values, n, d_offset);
}

AD_DIFFERENTIABLE inline double third_party(const double* x) {
  const vendor::Spline spline(3);
  const Point turned = vendor::rotate({x[0], x[1]}, x[2]);
  double values[] = {turned.y, x[3]};
  vendor::stretch(values, 2, x[0]);
  return vendor_cube(turned.x) * vendor::norm(Point{values[0], values[1]}) +
         vendor::twice_squared(x[0] * x[3]) + spline(x[1]) * vendor::norm(1, 2, 2);
}

// A straight-through estimator, in place of the built-in derivative of zero.
AD_RULE(std::round) inline void round_backward([[maybe_unused]] double x, double d_result, double& d_x) {
  d_x += d_result;
}

AD_DIFFERENTIABLE inline double quantised(double x) {
  return x * std::round(x);
}

AD_DIFFERENTIABLE inline double stopped(double x) {
  return x * x * ad::detach(x * x);
}

AD_DIFFERENTIABLE inline double watched(double x, AD_CONST std::vector<double>& log) {
  double y = x;
  for (int i = 0; i < 3; ++i) {
    y *= x;
    ad::on_backward(y, [i, &log](const double& d_y) {
      log.push_back(i);
      log.push_back(d_y);
    });
  }
  return y;
}

AD_DIFFERENTIABLE inline double in_place(double* x, int n, double& gain) {
  for (int i = 1; i < n; ++i) x[i] *= std::sin(x[i - 1]) * gain;
  std::swap(x[0], x[n - 1]);
  gain = gain * x[1];
  return x[0] * x[0] * gain + x[n - 1];
}

AD_DIFFERENTIABLE inline double grown(std::vector<double>& x) {
  x.push_back(x[0] * x[1]);
  x[0] = std::exp(x[2] * x.back());
  return x[0] * x[3];
}

}  // namespace plain
