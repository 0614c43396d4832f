#include "ad/ops/math.h"

#include "ops/operator.h"
#include "ops/unary.h"

namespace ad {

using namespace detail;
using enum Formula;

Tensor exp(const Tensor& x) {
  Operator record("exp", x);
  Tensor result = evaluate({kExp, real(x)});
  return record(result, exp_backward, result);
}

void exp_backward(const Tensor& result, const Tensor& d_result, Tensor& d_x) {
  unary_rule(__func__, kMul, result, d_result, d_x);
}

Tensor expm1(const Tensor& x) {
  Operator record("expm1", x);
  Tensor result = evaluate({kExpm1, real(x)});
  return record(result, expm1_backward, result);
}

void expm1_backward(const Tensor& result, const Tensor& d_result, Tensor& d_x) {
  unary_rule(__func__, kExpm1Backward, result, d_result, d_x);
}

Tensor sqrt(const Tensor& x) {
  Operator record("sqrt", x);
  Tensor result = evaluate({kSqrt, real(x)});
  return record(result, sqrt_backward, result);
}

void sqrt_backward(const Tensor& result, const Tensor& d_result, Tensor& d_x) {
  unary_rule(__func__, kQuotientBackward, result, d_result, d_x, 2, -0.0);
}

Tensor rsqrt(const Tensor& x) {
  Operator record("rsqrt", x);
  Tensor result = evaluate({kRsqrt, real(x)});
  return record(result, rsqrt_backward, result);
}

void rsqrt_backward(const Tensor& result, const Tensor& d_result, Tensor& d_x) {
  unary_rule(__func__, kRsqrtBackward, result, d_result, d_x);
}

Tensor reciprocal(const Tensor& x) {
  Operator record("reciprocal", x);
  Tensor result = evaluate({kScalarDiv, real(x), 1});
  return record(result, reciprocal_backward, result);
}

void reciprocal_backward(const Tensor& result, const Tensor& d_result, Tensor& d_x) {
  unary_rule(__func__, kReciprocalBackward, result, d_result, d_x);
}

Tensor log(const Tensor& x) {
  Operator record("log", x);
  return record(evaluate({kLog, real(x)}), log_backward, x);
}

void log_backward(const Tensor& x, const Tensor& d_result, Tensor& d_x) {
  unary_rule(__func__, kDiv, x, d_result, d_x);
}

Tensor log1p(const Tensor& x) {
  Operator record("log1p", x);
  return record(evaluate({kLog1p, real(x)}), log1p_backward, x);
}

void log1p_backward(const Tensor& x, const Tensor& d_result, Tensor& d_x) {
  unary_rule(__func__, kQuotientBackward, x, d_result, d_x, 1, 1);
}

Tensor abs(const Tensor& x) {
  Operator record("abs", x);
  return record(evaluate({kAbs, x}), abs_backward, x);
}

void abs_backward(const Tensor& x, const Tensor& d_result, Tensor& d_x) {
  unary_rule(__func__, kAbsBackward, x, d_result, d_x);
}

Tensor square(const Tensor& x) {
  Operator record("square", x);
  return record(evaluate({kMul, x, x}), square_backward, x);
}

void square_backward(const Tensor& x, const Tensor& d_result, Tensor& d_x) {
  unary_rule(__func__, kScaledProduct, x, d_result, d_x, 2);
}

Tensor sin(const Tensor& x) {
  Operator record("sin", x);
  return record(evaluate({kSin, real(x)}), sin_backward, x);
}

void sin_backward(const Tensor& x, const Tensor& d_result, Tensor& d_x) {
  unary_rule(__func__, kSinBackward, x, d_result, d_x);
}

Tensor cos(const Tensor& x) {
  Operator record("cos", x);
  return record(evaluate({kCos, real(x)}), cos_backward, x);
}

void cos_backward(const Tensor& x, const Tensor& d_result, Tensor& d_x) {
  unary_rule(__func__, kCosBackward, x, d_result, d_x);
}

Tensor erf(const Tensor& x) {
  Operator record("erf", x);
  return record(evaluate({kErf, real(x)}), erf_backward, x);
}

void erf_backward(const Tensor& x, const Tensor& d_result, Tensor& d_x) {
  unary_rule(__func__, kErfBackward, x, d_result, d_x);
}

Tensor floor(const Tensor& x) {
  const Scope scope(__func__);
  const PauseRecording pause;
  return x.is_floating_point() ? evaluate({kFloor, x}) : x;
}

Tensor sign(const Tensor& x) {
  const Scope scope(__func__);
  return evaluate({kSign, x});
}

}  // namespace ad
