// The derivatives of the mathematical functions that CUDA adds to <cmath>. A fast or rounded variant, such as
// `__expf` or `__fmul_rn`, has the rule of the plain name.
#pragma once

#include "ad/annotations.h"

namespace ad::detail::cmath_rules {

AD_RULE(rsqrt)
inline void rsqrt_backward([[maybe_unused]] double x, double result, double d_result, double& d_x) {
  d_x -= d_result * result * result * result / 2;
}

AD_RULE(rcbrt)
inline void rcbrt_backward(double x, double result, double d_result, double& d_x) {
  d_x -= d_result * result / (3 * x);
}

AD_RULE(rcp)
inline void rcp_backward([[maybe_unused]] double x, double result, double d_result, double& d_x) {
  d_x -= d_result * result * result;
}

AD_RULE(sinpi)
inline void sinpi_backward(double x, double d_result, double& d_x) {
  d_x += d_result * std::numbers::pi * ::cospi(x);
}

AD_RULE(cospi)
inline void cospi_backward(double x, double d_result, double& d_x) {
  d_x -= d_result * std::numbers::pi * ::sinpi(x);
}

AD_RULE(normcdf)
inline void normcdf_backward(double x, double d_result, double& d_x) {
  d_x += d_result * std::numbers::inv_sqrtpi / std::numbers::sqrt2 * std::exp(-x * x / 2);
}

AD_RULE(erfinv)
inline void erfinv_backward([[maybe_unused]] double x, double result, double d_result, double& d_x) {
  d_x += d_result * std::exp(result * result) / (2 * std::numbers::inv_sqrtpi);
}

AD_RULE(saturate)
inline void saturate_backward(double x, double d_result, double& d_x) {
  d_x += x < 0 || 1 < x ? 0 : d_result;
}

AD_RULE(add)
inline void add_backward([[maybe_unused]] double a, [[maybe_unused]] double b, double d_result, double& d_a,
                         double& d_b) {
  d_a += d_result;
  d_b += d_result;
}

AD_RULE(sub)
inline void sub_backward([[maybe_unused]] double a, [[maybe_unused]] double b, double d_result, double& d_a,
                         double& d_b) {
  d_a += d_result;
  d_b -= d_result;
}

AD_RULE(mul)
inline void mul_backward(double a, double b, double d_result, double& d_a, double& d_b) {
  d_a += d_result * b;
  d_b += d_result * a;
}

AD_RULE(divide)
inline void divide_backward([[maybe_unused]] double a, double b, double result, double d_result, double& d_a,
                            double& d_b) {
  d_a += d_result / b;
  d_b -= d_result * result / b;
}

}  // namespace ad::detail::cmath_rules
