// Element-wise mathematical functions.
#pragma once

#include "ad/ops/accumulate.h"
#include "ad/tensor.h"

namespace ad {

Tensor exp(const Tensor& x);
AD_RULE(exp) void exp_backward(const Tensor& result, const Tensor& d_result, Tensor& d_x);

Tensor expm1(const Tensor& x);
AD_RULE(expm1) void expm1_backward(const Tensor& result, const Tensor& d_result, Tensor& d_x);

Tensor sqrt(const Tensor& x);
AD_RULE(sqrt) void sqrt_backward(const Tensor& result, const Tensor& d_result, Tensor& d_x);

Tensor rsqrt(const Tensor& x);
AD_RULE(rsqrt) void rsqrt_backward(const Tensor& result, const Tensor& d_result, Tensor& d_x);

Tensor reciprocal(const Tensor& x);
AD_RULE(reciprocal) void reciprocal_backward(const Tensor& result, const Tensor& d_result, Tensor& d_x);

Tensor log(const Tensor& x);
AD_RULE(log) void log_backward(const Tensor& x, const Tensor& d_result, Tensor& d_x);

Tensor log1p(const Tensor& x);
AD_RULE(log1p) void log1p_backward(const Tensor& x, const Tensor& d_result, Tensor& d_x);

Tensor abs(const Tensor& x);
AD_RULE(abs) void abs_backward(const Tensor& x, const Tensor& d_result, Tensor& d_x);

Tensor square(const Tensor& x);
AD_RULE(square) void square_backward(const Tensor& x, const Tensor& d_result, Tensor& d_x);

Tensor sin(const Tensor& x);
AD_RULE(sin) void sin_backward(const Tensor& x, const Tensor& d_result, Tensor& d_x);

Tensor cos(const Tensor& x);
AD_RULE(cos) void cos_backward(const Tensor& x, const Tensor& d_result, Tensor& d_x);

Tensor erf(const Tensor& x);
AD_RULE(erf) void erf_backward(const Tensor& x, const Tensor& d_result, Tensor& d_x);

// Piecewise constant, so their derivative is zero.
AD_CONST Tensor floor(const Tensor& x);
AD_CONST Tensor sign(const Tensor& x);

Tensor pow(const Tensor& a, const Tensor& b);
AD_RULE(pow)
void pow_backward(const Tensor& a, const Tensor& b, const Tensor& d_result, Adjoint d_a, Adjoint d_b);

Tensor pow(const Tensor& x, double scalar);
AD_RULE(pow) void pow_scalar_backward(const Tensor& x, double scalar, const Tensor& d_result, Tensor& d_x);
AD_RULE(pow)
void pow_scalar_backward(const Tensor& x, double scalar, const Tensor& d_result, Adjoint d_x,
                         double& d_scalar);

Tensor pow(double scalar, const Tensor& y);
AD_RULE(pow)
void scalar_pow_backward(double scalar, const Tensor& result, const Tensor& d_result, Tensor& d_y);

// At a tie each operand gets half of the adjoint.
Tensor maximum(const Tensor& a, const Tensor& b);
AD_RULE(maximum)
void maximum_backward(const Tensor& a, const Tensor& b, const Tensor& d_result, Adjoint d_a, Adjoint d_b);

Tensor minimum(const Tensor& a, const Tensor& b);
AD_RULE(minimum)
void minimum_backward(const Tensor& a, const Tensor& b, const Tensor& d_result, Adjoint d_a, Adjoint d_b);

// The adjoint passes at the bounds themselves. An integer tensor keeps its dtype if the bounds are whole.
Tensor clamp(const Tensor& x, double min, double max);
AD_RULE(clamp)
void clamp_backward(const Tensor& x, double min, double max, const Tensor& d_result, Tensor& d_x);

Tensor clamp_min(const Tensor& x, double min);
AD_RULE(clamp_min) void clamp_min_backward(const Tensor& x, double min, const Tensor& d_result, Tensor& d_x);

Tensor clamp_max(const Tensor& x, double max);
AD_RULE(clamp_max) void clamp_max_backward(const Tensor& x, double max, const Tensor& d_result, Tensor& d_x);

}  // namespace ad
