#include "ad/ops/compare.h"

#include <limits>

#include "ad/ops/arithmetic.h"
#include "ad/ops/math.h"
#include "ad/ops/reduce.h"
#include "ops/map.h"
#include "tensor/errors.h"

namespace ad {

using namespace detail;
using enum Formula;

namespace {

Tensor compare(const char* name, Formula formula, const Tensor& a, const Tensor& b) {
  const Scope scope(name);
  const PauseRecording pause;
  return evaluate_as(promoted(a, b), formula, a, b);
}

// `scalar` in a dtype in which comparing it with `x` loses nothing of `x`.
Tensor comparable(double scalar, const Tensor& x) {
  const DType exact = is_whole(scalar) ? kInt64 : kFloat64;
  return filled({{}, x.is_floating_point() ? x.dtype() : exact, x.device()}, scalar);
}

Tensor compare(const char* name, Formula formula, const Tensor& x, double scalar) {
  const Scope scope(name);
  const PauseRecording pause;
  const Tensor number = comparable(scalar, x);
  return evaluate_as(number.dtype(), formula, x, number);
}

Tensor compare(const char* name, Formula formula, double scalar, const Tensor& y) {
  const Scope scope(name);
  const PauseRecording pause;
  const Tensor number = comparable(scalar, y);
  return evaluate_as(number.dtype(), formula, number, y);
}

}  // namespace

Tensor operator==(const Tensor& a, const Tensor& b) {
  return compare("eq", kEqual, a, b);
}
Tensor operator==(const Tensor& x, double scalar) {
  return compare("eq", kEqual, x, scalar);
}
Tensor operator==(double scalar, const Tensor& y) {
  return compare("eq", kEqual, scalar, y);
}

Tensor operator!=(const Tensor& a, const Tensor& b) {
  return compare("ne", kNotEqual, a, b);
}
Tensor operator!=(const Tensor& x, double scalar) {
  return compare("ne", kNotEqual, x, scalar);
}
Tensor operator!=(double scalar, const Tensor& y) {
  return compare("ne", kNotEqual, scalar, y);
}

Tensor operator<(const Tensor& a, const Tensor& b) {
  return compare("lt", kLess, a, b);
}
Tensor operator<(const Tensor& x, double scalar) {
  return compare("lt", kLess, x, scalar);
}
Tensor operator<(double scalar, const Tensor& y) {
  return compare("lt", kLess, scalar, y);
}

Tensor operator<=(const Tensor& a, const Tensor& b) {
  return compare("le", kLessEqual, a, b);
}
Tensor operator<=(const Tensor& x, double scalar) {
  return compare("le", kLessEqual, x, scalar);
}
Tensor operator<=(double scalar, const Tensor& y) {
  return compare("le", kLessEqual, scalar, y);
}

Tensor operator>(const Tensor& a, const Tensor& b) {
  return compare("gt", kLess, b, a);
}
Tensor operator>(const Tensor& x, double scalar) {
  return compare("gt", kLess, scalar, x);
}
Tensor operator>(double scalar, const Tensor& y) {
  return compare("gt", kLess, y, scalar);
}

Tensor operator>=(const Tensor& a, const Tensor& b) {
  return compare("ge", kLessEqual, b, a);
}
Tensor operator>=(const Tensor& x, double scalar) {
  return compare("ge", kLessEqual, scalar, x);
}
Tensor operator>=(double scalar, const Tensor& y) {
  return compare("ge", kLessEqual, y, scalar);
}

Tensor logical_and(const Tensor& a, const Tensor& b) {
  const Scope scope(__func__);
  const PauseRecording pause;
  return evaluate_as(kBool, kMinimum, a, b);
}

Tensor logical_or(const Tensor& a, const Tensor& b) {
  const Scope scope(__func__);
  const PauseRecording pause;
  return evaluate_as(kBool, kMaximum, a, b);
}

Tensor logical_not(const Tensor& x) {
  return compare(__func__, kEqual, x, 0);
}

Tensor isnan(const Tensor& x) {
  return compare(__func__, kNotEqual, x, x);
}

Tensor isfinite(const Tensor& x) {
  const Scope scope(__func__);
  const PauseRecording pause;
  return abs(x) < std::numeric_limits<double>::infinity();
}

bool equal(const Tensor& a, const Tensor& b) {
  const Scope scope(__func__);
  return a.shape() == b.shape() && all(a == b).item() != 0;
}

bool allclose(const Tensor& a, const Tensor& b, double rtol, double atol) {
  const Scope scope(__func__);
  const PauseRecording pause;
  if (a.shape() != b.shape()) return false;
  const Tensor wide_a = cast(a, kFloat64);
  const Tensor wide_b = cast(b, kFloat64);
  const Tensor error = abs(wide_a - wide_b);
  const Tensor is_near = logical_and(isfinite(error), error <= atol + rtol * abs(wide_b));
  return all(logical_or(wide_a == wide_b, is_near)).item() != 0;
}

}  // namespace ad
