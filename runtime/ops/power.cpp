// The powers of math.h.
#include "ad/ops/math.h"
#include "ops/operator.h"
#include "ops/unary.h"

namespace ad {

using namespace detail;
using enum Formula;

namespace {

// By squaring, so that it is exact.
Tensor integer_power(Tensor base, std::int64_t exponent) {
  if (exponent < 0) fail({"cannot raise ", base, " to the negative integer ", exponent});
  Tensor result = filled(spec_of(base), 1);
  for (; exponent > 0; exponent /= 2) {
    if (exponent % 2 == 1) result = evaluate({kMul, result, base});
    if (exponent > 1) base = evaluate({kMul, base, base});
  }
  return result;
}

Tensor real_power(const Tensor& x, double exponent) {
  if (exponent == 2) return evaluate({kMul, x, x});
  if (exponent == 3) return evaluate({kMul, evaluate({kMul, x, x}), x});
  if (exponent == 0.5) return evaluate({kSqrt, x});
  if (exponent == -0.5) return evaluate({kRsqrt, x});
  if (exponent == -1) return evaluate({kScalarDiv, x, 1});
  return evaluate({kPowScalar, x, exponent});
}

}  // namespace

Tensor pow(const Tensor& a, const Tensor& b) {
  Operator record("pow", a, b);
  const DType dtype = promoted(a, b);
  if (!is_floating_point(dtype))
    fail({"one operand must have a floating-point dtype, but they are ", a, " and ", b});
  return record(evaluate_as(dtype, kPow, a, b), pow_backward, a, b);
}

void pow_backward(const Tensor& a, const Tensor& b, const Tensor& d_result, Adjoint d_a, Adjoint d_b) {
  if (!d_result.defined()) return;
  const Scope scope(__func__);
  const Tensor base = cast(a, promoted(a, b));
  const Tensor exponent = cast(b, base.dtype());
  require_spec("d_result", d_result, Expression(kPow, base, exponent).spec());
  add_reduced(d_a, a, {kBaseBackward, d_result, base, exponent});
  add_reduced(d_b, b, {kExponentBackward, d_result, base, exponent});
}

Tensor pow(const Tensor& x, double scalar) {
  using Rule = void (*)(const Tensor&, double, const Tensor&, Tensor&);
  Operator record("pow", x);
  Tensor result = !x.is_floating_point() && is_whole(scalar)
                      ? integer_power(x, static_cast<std::int64_t>(scalar))
                      : real_power(real(x), scalar);
  return record(result, Rule{pow_scalar_backward}, x, scalar);
}

void pow_scalar_backward(const Tensor& x, double scalar, const Tensor& d_result, Tensor& d_x) {
  if (!d_result.defined()) return;
  if (scalar == 2) {
    unary_rule(__func__, kScaledProduct, x, d_result, d_x, 2);
  } else if (scalar == 3) {
    unary_rule(__func__, kScaledProduct, evaluate({kMul, x, x}), d_result, d_x, 3);
  } else {
    unary_rule(__func__, kPowScalarBackward, x, d_result, d_x, scalar);
  }
}

void pow_scalar_backward(const Tensor& x, double scalar, const Tensor& d_result, Adjoint d_x,
                         double& d_scalar) {
  if (!d_result.defined()) return;
  const Scope scope(__func__);
  require_floating("the base of a differentiable exponent", x);
  d_scalar += total(evaluate({kExponentBackward, d_result, x, filled({{}, x.dtype(), x.device()}, scalar)}));
  if (d_x) pow_scalar_backward(x, scalar, d_result, *d_x);
}

Tensor pow(double scalar, const Tensor& y) {
  Operator record("pow", y);
  const Tensor exponent = real(y);
  const DType wide = accumulation_dtype(exponent.dtype());
  Tensor result =
      cast(evaluate_as(wide, kPow, filled({{}, wide, y.device()}, scalar), exponent), exponent.dtype());
  return record(result, scalar_pow_backward, scalar, result);
}

void scalar_pow_backward(double scalar, const Tensor& result, const Tensor& d_result, Tensor& d_y) {
  // Zero to a positive power is constant, although the logarithm is infinite.
  unary_rule(__func__, kScaledProduct, result, d_result, d_y, scalar == 0 ? 0 : std::log(scalar));
}

}  // namespace ad
