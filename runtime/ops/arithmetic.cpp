#include "ad/ops/arithmetic.h"

#include "ad/host.h"
#include "ops/addition.h"
#include "ops/map.h"
#include "ops/operator.h"
#include "tensor/body.h"
#include "tensor/layout.h"

namespace ad {

using namespace detail;
using enum Formula;

namespace {

// Pick the overload of a rule that has no `d_scalar`.
using PlainRule = void (*)(const Tensor&, Tensor&);
using ScalarRule = void (*)(double, const Tensor&, Tensor&);

void require_broadcast_seed(const Spec& a, const Spec& b, const Tensor& d_result) {
  const Shape shape = a.shape == b.shape ? a.shape : broadcast_shapes(a.shape, b.shape);
  if (d_result.shape() != shape) fail({"d_result must have shape ", shape, ", but is ", d_result});
}

// adjoint += formula(d_result, other)
void add_product(Adjoint adjoint, const Spec& operand, Formula formula, const Tensor& d_result,
                 const Tensor& other) {
  if (!d_result.defined() || !wants(adjoint, operand)) return;
  require_broadcast_seed(operand, spec_of(other), d_result);
  if (other.dtype() == d_result.dtype()) {
    add_reduced(adjoint, operand, {formula, d_result, other});
  } else {
    add_reduced(adjoint, operand, {formula, d_result, cast(other, d_result.dtype())});
  }
}

void require_not_bool(const Tensor& x) {
  if (x.dtype() == kBool) fail({"cannot subtract or negate ", x, "; use logical_not or convert it"});
}

}  // namespace

Tensor operator+(const Tensor& a, const Tensor& b) {
  Operator record("add", a, b);
  return record(evaluate_as(promoted(a, b), kAdd, a, b), add_backward, a, b);
}

void add_backward(const Spec& a, const Spec& b, const Tensor& d_result, Adjoint d_a, Adjoint d_b) {
  if (!d_result.defined()) return;
  const Scope scope(__func__);
  require_broadcast_seed(a, b, d_result);
  add_reduced(d_a, a, d_result);
  add_reduced(d_b, b, d_result);
}

Tensor operator-(const Tensor& a, const Tensor& b) {
  Operator record("sub", a, b);
  require_not_bool(a);
  require_not_bool(b);
  return record(evaluate_as(promoted(a, b), kSub, a, b), sub_backward, a, b);
}

void sub_backward(const Spec& a, const Spec& b, const Tensor& d_result, Adjoint d_a, Adjoint d_b) {
  if (!d_result.defined()) return;
  const Scope scope(__func__);
  require_broadcast_seed(a, b, d_result);
  add_reduced(d_a, a, d_result);
  add_reduced(d_b, b, scaled(d_result, -1));
}

Tensor operator*(const Tensor& a, const Tensor& b) {
  Operator record("mul", a, b);
  return record(evaluate_as(promoted(a, b), kMul, a, b), mul_backward, a, b);
}

void mul_backward(const Tensor& a, const Tensor& b, const Tensor& d_result, Adjoint d_a, Adjoint d_b) {
  const Scope scope(__func__);
  add_product(d_a, a, kMul, d_result, b);
  add_product(d_b, b, kMul, d_result, a);
}

void mul_left_backward(const Spec& a, const Tensor& b, const Tensor& d_result, Tensor& d_a) {
  const Scope scope(__func__);
  add_product(d_a, a, kMul, d_result, b);
}

void mul_right_backward(const Tensor& a, const Spec& b, const Tensor& d_result, Tensor& d_b) {
  const Scope scope(__func__);
  add_product(d_b, b, kMul, d_result, a);
}

Tensor operator/(const Tensor& a, const Tensor& b) {
  Operator record("div", a, b);
  const DType dtype = promoted(a, b);
  Tensor result = evaluate_as(is_floating_point(dtype) ? dtype : default_dtype(), kDiv, a, b);
  return record(result, div_backward, a, b, result);
}

void div_backward(const Spec& a, const Tensor& b, const Tensor& result, const Tensor& d_result, Adjoint d_a,
                  Adjoint d_b) {
  if (!d_result.defined()) return;
  const Scope scope(__func__);
  require_spec("d_result", d_result, spec_of(result));
  add_product(d_a, a, kDiv, d_result, b);
  if (wants(d_b, b)) add_reduced(d_b, b, {kDivisorBackward, d_result, result, cast(b, result.dtype())});
}

void div_left_backward(const Spec& a, const Tensor& b, const Tensor& d_result, Tensor& d_a) {
  const Scope scope(__func__);
  add_product(d_a, a, kDiv, d_result, b);
}

Tensor operator-(const Tensor& input) {
  Operator record("neg", input);
  require_not_bool(input);
  return record(evaluate(scaled(input, -1)), neg_backward);
}

void neg_backward(const Tensor& d_result, Tensor& d_input) {
  const Scope scope(__func__);
  mul_scalar_backward(-1, d_result, d_input);
}

Tensor operator+(const Tensor& x, double scalar) {
  Operator record("add", x);
  return record(evaluate({kAffine, real(x), 1, scalar}), PlainRule{add_scalar_backward});
}

Tensor operator+(double scalar, const Tensor& x) {
  return x + scalar;
}

void add_scalar_backward(const Tensor& d_result, Tensor& d_x) {
  accumulate(d_x, d_result);
}

void add_scalar_backward(const Tensor& d_result, Adjoint d_x, double& d_scalar) {
  if (!d_result.defined()) return;
  const Scope scope(__func__);
  d_scalar += total(d_result);
  if (d_x) add_scalar_backward(d_result, *d_x);
}

Tensor operator-(const Tensor& x, double scalar) {
  Operator record("sub", x);
  return record(evaluate({kAffine, real(x), 1, -scalar}), PlainRule{sub_scalar_backward});
}

void sub_scalar_backward(const Tensor& d_result, Tensor& d_x) {
  accumulate(d_x, d_result);
}

void sub_scalar_backward(const Tensor& d_result, Adjoint d_x, double& d_scalar) {
  if (!d_result.defined()) return;
  const Scope scope(__func__);
  d_scalar -= total(d_result);
  if (d_x) sub_scalar_backward(d_result, *d_x);
}

Tensor operator-(double scalar, const Tensor& y) {
  Operator record("sub", y);
  return record(evaluate({kAffine, real(y), -1, scalar}), PlainRule{scalar_sub_backward});
}

void scalar_sub_backward(const Tensor& d_result, Tensor& d_y) {
  const Scope scope(__func__);
  mul_scalar_backward(-1, d_result, d_y);
}

void scalar_sub_backward(const Tensor& d_result, double& d_scalar, Adjoint d_y) {
  if (!d_result.defined()) return;
  const Scope scope(__func__);
  d_scalar += total(d_result);
  if (d_y) scalar_sub_backward(d_result, *d_y);
}

Tensor operator*(const Tensor& x, double scalar) {
  Operator record("mul", x);
  return record(evaluate(scaled(real(x), scalar)), ScalarRule{mul_scalar_backward}, scalar);
}

Tensor operator*(double scalar, const Tensor& x) {
  return x * scalar;
}

void mul_scalar_backward(double scalar, const Tensor& d_result, Tensor& d_x) {
  // The seed is an integer only where the result was one, and so has no derivative.
  if (!d_result.defined() || !d_result.is_floating_point()) return;
  const Scope scope(__func__);
  add_into(d_x, scaled(d_result, scalar));
}

void mul_scalar_backward(const Tensor& x, double scalar, const Tensor& d_result, Adjoint d_x,
                         double& d_scalar) {
  if (!d_result.defined()) return;
  const Scope scope(__func__);
  d_scalar += total(evaluate({kMul, d_result, real(x)}));
  if (d_x) mul_scalar_backward(scalar, d_result, *d_x);
}

Tensor operator/(const Tensor& x, double scalar) {
  Operator record("div", x);
  return record(evaluate({kDivScalar, real(x), scalar}), ScalarRule{div_scalar_backward}, scalar);
}

void div_scalar_backward(double scalar, const Tensor& d_result, Tensor& d_x) {
  if (!d_result.defined()) return;
  const Scope scope(__func__);
  add_into(d_x, {kDivScalar, d_result, scalar});
}

void div_scalar_backward(const Tensor& x, double scalar, const Tensor& d_result, Adjoint d_x,
                         double& d_scalar) {
  if (!d_result.defined()) return;
  const Scope scope(__func__);
  d_scalar -= total(evaluate({kMul, d_result, real(x)})) / scalar / scalar;
  if (d_x) div_scalar_backward(scalar, d_result, *d_x);
}

Tensor operator/(double scalar, const Tensor& y) {
  using Rule = void (*)(const Tensor&, const Tensor&, const Tensor&, Tensor&);
  Operator record("div", y);
  Tensor result = evaluate({kScalarDiv, real(y), scalar});
  return record(result, Rule{scalar_div_backward}, y, result);
}

void scalar_div_backward(const Tensor& y, const Tensor& result, const Tensor& d_result, Tensor& d_y) {
  if (!d_result.defined() || !wants(d_y, y)) return;
  const Scope scope(__func__);
  require_spec("d_result", d_result, spec_of(result));
  add_into(d_y, {kDivisorBackward, d_result, result, y});
}

void scalar_div_backward(const Tensor& y, const Tensor& result, const Tensor& d_result, double& d_scalar,
                         Adjoint d_y) {
  if (!d_result.defined()) return;
  const Scope scope(__func__);
  d_scalar += total(evaluate({kDiv, d_result, real(y)}));
  if (d_y) scalar_div_backward(y, result, d_result, *d_y);
}

Tensor detail::integer_beside(const Tensor& like, std::int64_t value) {
  // A fill is queued like any kernel, but its number is a double.
  constexpr std::int64_t kExact = std::int64_t{1} << 53;
  if (value < -kExact || value > kExact) return from_host(&value, {}, kInt64, like.device());
  return filled({{}, kInt64, like.device()}, static_cast<double>(value));
}

}  // namespace ad
