// The operators of compare.h that choose elements by a bool tensor.
#include <algorithm>

#include "ad/factories.h"
#include "ad/ops/compare.h"
#include "ops/addition.h"
#include "ops/map.h"
#include "ops/operator.h"
#include "tensor/body.h"
#include "tensor/layout.h"

namespace ad {

using namespace detail;
using enum Formula;

namespace {

void require_mask(const Tensor& mask) {
  if (mask.dtype() != kBool) fail({"the mask must be bool, but is ", mask});
}

// `x` where the mask equals `keep`, and `value` elsewhere.
Tensor kept(const Tensor& mask, bool keep, const Tensor& x, double value) {
  require_mask(mask);
  if (x.is_floating_point()) return evaluate({kKeepWhere, mask, x, keep ? 1.0 : 0.0, value});
  const Tensor other = filled({{}, x.dtype(), x.device()}, value);
  return evaluate({kWhere, mask, keep ? x : other, keep ? other : x});
}

// A fraction promotes an integer tensor.
Tensor beside_scalar(const Tensor& x, double scalar) {
  if (x.is_floating_point() || !is_whole(scalar)) return real(x);
  return cast(x, promoted(x.dtype(), x.dtype() == kBool ? kInt64 : kInt32));
}

void add_kept(Adjoint adjoint, const Spec& operand, const Tensor& mask, bool keep, const Tensor& d_result) {
  if (!d_result.defined() || !wants(adjoint, operand)) return;
  if (!broadcasts_to(mask.shape(), d_result.shape()) || !broadcasts_to(operand.shape, d_result.shape())) {
    fail({"d_result, ", d_result, ", does not fit the mask ", mask, " and the operand ", operand});
  }
  require_mask(mask);
  add_reduced(adjoint, operand, {kKeepWhere, mask, d_result, keep ? 1.0 : 0.0, 0});
}

// True on and below a diagonal of the last two dimensions.
Tensor lower_triangle(const Tensor& x, std::int64_t diagonal) {
  if (x.dim() < 2) fail({"the operand needs at least 2 dimensions, but is ", x});
  const std::int64_t rows = x.size(-2);
  const std::int64_t first = std::clamp(diagonal, -rows, x.size(-1));
  const Tensor last_columns = arange(first, first + rows, 1, x.device());
  return arange(x.size(-1), x.device()) <= make_view(last_columns, {rows, 1}, {1, 1});
}

Tensor strictly_lower_triangle(const Tensor& x, std::int64_t diagonal) {
  return lower_triangle(x, std::max(diagonal, INT64_MIN + 1) - 1);
}

}  // namespace

Tensor where(const Tensor& condition, const Tensor& a, const Tensor& b) {
  Operator record("where", a, b);
  require_mask(condition);
  const DType dtype = promoted(a, b);
  return record(evaluate({kWhere, condition, cast(a, dtype), cast(b, dtype)}), where_backward, condition, a,
                b);
}

void where_backward(const Tensor& condition, const Spec& a, const Spec& b, const Tensor& d_result,
                    Adjoint d_a, Adjoint d_b) {
  const Scope scope(__func__);
  add_kept(d_a, a, condition, true, d_result);
  add_kept(d_b, b, condition, false, d_result);
}

Tensor where(const Tensor& condition, const Tensor& x, double scalar) {
  Operator record("where", x);
  return record(kept(condition, true, beside_scalar(x, scalar), scalar), where_scalar_backward, condition, x);
}

void where_scalar_backward(const Tensor& condition, const Spec& x, const Tensor& d_result, Tensor& d_x) {
  const Scope scope(__func__);
  add_kept(d_x, x, condition, true, d_result);
}

Tensor where(const Tensor& condition, double scalar, const Tensor& y) {
  Operator record("where", y);
  return record(kept(condition, false, beside_scalar(y, scalar), scalar), scalar_where_backward, condition,
                y);
}

void scalar_where_backward(const Tensor& condition, const Spec& y, const Tensor& d_result, Tensor& d_y) {
  const Scope scope(__func__);
  add_kept(d_y, y, condition, false, d_result);
}

Tensor masked_fill(const Tensor& x, const Tensor& mask, double value) {
  Operator record("masked_fill", x);
  return record(kept(mask, false, x, value), masked_fill_backward, x, mask);
}

void masked_fill_backward(const Spec& x, const Tensor& mask, const Tensor& d_result, Tensor& d_x) {
  const Scope scope(__func__);
  add_kept(d_x, x, mask, false, d_result);
}

Tensor tril(const Tensor& x, std::int64_t diagonal) {
  Operator record("tril", x);
  return record(kept(lower_triangle(x, diagonal), true, x, 0), tril_backward, diagonal);
}

void tril_backward(std::int64_t diagonal, const Tensor& d_result, Tensor& d_x) {
  if (!d_result.defined()) return;
  const Scope scope(__func__);
  add_kept(d_x, d_result, lower_triangle(d_result, diagonal), true, d_result);
}

Tensor triu(const Tensor& x, std::int64_t diagonal) {
  Operator record("triu", x);
  return record(kept(strictly_lower_triangle(x, diagonal), false, x, 0), triu_backward, diagonal);
}

void triu_backward(std::int64_t diagonal, const Tensor& d_result, Tensor& d_x) {
  if (!d_result.defined()) return;
  const Scope scope(__func__);
  add_kept(d_x, d_result, strictly_lower_triangle(d_result, diagonal), false, d_result);
}

}  // namespace ad
