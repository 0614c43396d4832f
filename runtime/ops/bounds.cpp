// The functions of math.h that choose the larger or the smaller of two values.
#include <limits>

#include "ad/ops/math.h"
#include "ops/operator.h"
#include "ops/unary.h"

namespace ad {

using namespace detail;
using enum Formula;

namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

void extremum_rule(bool is_maximum, const Tensor& a, const Tensor& b, const Tensor& d_result, Adjoint d_a,
                   Adjoint d_b) {
  if (!d_result.defined() || !is_floating_point(promoted(a, b))) return;
  const Tensor left = cast(a, promoted(a, b));
  const Tensor right = cast(b, left.dtype());
  require_spec("d_result", d_result, Expression(kMaximum, left, right).spec());
  const Expression left_is_larger(kMaximumBackward, d_result, left, right);
  const Expression right_is_larger(kMaximumBackward, d_result, right, left);
  add_reduced(d_a, a, is_maximum ? left_is_larger : right_is_larger);
  add_reduced(d_b, b, is_maximum ? right_is_larger : left_is_larger);
}

Tensor clamped(const Tensor& x, double min, double max) {
  if (min != min || max != max) fail({"the bounds must be numbers, but are ", min, " and ", max});
  const bool are_whole = (min == -kInfinity || is_whole(min)) && (max == kInfinity || is_whole(max));
  if (x.is_floating_point() || !are_whole) return evaluate({kClamp, real(x), min, max});
  Tensor result = x;
  if (min != -kInfinity) result = evaluate({kMaximum, result, filled({{}, x.dtype(), x.device()}, min)});
  if (max != kInfinity) result = evaluate({kMinimum, result, filled({{}, x.dtype(), x.device()}, max)});
  return result;
}

}  // namespace

Tensor maximum(const Tensor& a, const Tensor& b) {
  Operator record("maximum", a, b);
  return record(evaluate_as(promoted(a, b), kMaximum, a, b), maximum_backward, a, b);
}

void maximum_backward(const Tensor& a, const Tensor& b, const Tensor& d_result, Adjoint d_a, Adjoint d_b) {
  const Scope scope(__func__);
  extremum_rule(true, a, b, d_result, d_a, d_b);
}

Tensor minimum(const Tensor& a, const Tensor& b) {
  Operator record("minimum", a, b);
  return record(evaluate_as(promoted(a, b), kMinimum, a, b), minimum_backward, a, b);
}

void minimum_backward(const Tensor& a, const Tensor& b, const Tensor& d_result, Adjoint d_a, Adjoint d_b) {
  const Scope scope(__func__);
  extremum_rule(false, a, b, d_result, d_a, d_b);
}

Tensor clamp(const Tensor& x, double min, double max) {
  Operator record("clamp", x);
  return record(clamped(x, min, max), clamp_backward, x, min, max);
}

void clamp_backward(const Tensor& x, double min, double max, const Tensor& d_result, Tensor& d_x) {
  unary_rule(__func__, kClampBackward, x, d_result, d_x, min, max);
}

Tensor clamp_min(const Tensor& x, double min) {
  Operator record("clamp_min", x);
  return record(clamped(x, min, kInfinity), clamp_min_backward, x, min);
}

void clamp_min_backward(const Tensor& x, double min, const Tensor& d_result, Tensor& d_x) {
  unary_rule(__func__, kClampBackward, x, d_result, d_x, min, kInfinity);
}

Tensor clamp_max(const Tensor& x, double max) {
  Operator record("clamp_max", x);
  return record(clamped(x, -kInfinity, max), clamp_max_backward, x, max);
}

void clamp_max_backward(const Tensor& x, double max, const Tensor& d_result, Tensor& d_x) {
  unary_rule(__func__, kClampBackward, x, d_result, d_x, -kInfinity, max);
}

}  // namespace ad
