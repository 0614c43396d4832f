// The operators of slice.h that take one piece of a tensor.
#include "ad/ops/slice.h"

#include <algorithm>

#include "ops/addition.h"
#include "ops/map.h"
#include "ops/operator.h"
#include "ops/range.h"

namespace ad {

using namespace detail;

namespace {

Range slice_range(const Shape& shape, int dim, std::int64_t start, std::int64_t end, std::int64_t step) {
  const int d = existing_dim(dim, shape);
  if (step <= 0) fail({"the step must be positive, but is ", step});
  const auto clipped = [size = shape[d]](std::int64_t bound) {
    return std::clamp<std::int64_t>(bound < 0 ? bound + size : bound, 0, size);
  };
  const std::int64_t distance = clipped(end) - clipped(start);
  return {d, clipped(start), distance > 0 ? (distance - 1) / step + 1 : 0, step};
}

Range narrow_range(const Shape& shape, int dim, std::int64_t start, std::int64_t length) {
  const int d = existing_dim(dim, shape);
  const std::int64_t first = start < 0 ? start + shape[d] : start;
  if (first < 0 || length < 0 || length > shape[d] - first) {
    fail({length, " elements from ", start, " do not fit dimension ", d, " of shape ", shape});
  }
  return {d, first, length};
}

Range select_range(const Shape& shape, int dim, std::int64_t index) {
  const int d = existing_dim(dim, shape);
  if (index < -shape[d] || index >= shape[d]) {
    fail({"index ", index, " is out of range for dimension ", d, " of shape ", shape});
  }
  return {d, index < 0 ? index + shape[d] : index, 1, 1, true};
}

// Once the adjoint exists, this costs as much as the piece, so a loop over slices stays linear.
void add_into_range(Tensor& d_x, const Spec& x, const Range& range, const Tensor& d_result) {
  if (!wants(d_x, x)) return;
  require_spec("d_result", d_result, {range.shape_in(x.shape), x.dtype, x.device});
  if (d_result.shape() == x.shape) return accumulate(d_x, d_result);
  make_writable(d_x, x);
  const Tensor piece = range.view_of(d_x);
  evaluate_into(piece, {Formula::kAdd, piece, d_result});
}

}  // namespace

Tensor slice(const Tensor& x, int dim, std::int64_t start, std::int64_t end, std::int64_t step) {
  Operator record("slice", x);
  return record(slice_range(x.shape(), dim, start, end, step).view_of(x), slice_backward, x, dim, start, end,
                step);
}

void slice_backward(const Spec& x, int dim, std::int64_t start, std::int64_t end, std::int64_t step,
                    const Tensor& d_result, Tensor& d_x) {
  if (!d_result.defined()) return;
  const Scope scope(__func__);
  add_into_range(d_x, x, slice_range(x.shape, dim, start, end, step), d_result);
}

Tensor narrow(const Tensor& x, int dim, std::int64_t start, std::int64_t length) {
  Operator record("narrow", x);
  return record(narrow_range(x.shape(), dim, start, length).view_of(x), narrow_backward, x, dim, start);
}

void narrow_backward(const Spec& x, int dim, std::int64_t start, const Tensor& d_result, Tensor& d_x) {
  if (!d_result.defined()) return;
  const Scope scope(__func__);
  add_into_range(d_x, x, narrow_range(x.shape, dim, start, d_result.size(dim)), d_result);
}

Tensor select(const Tensor& x, int dim, std::int64_t index) {
  Operator record("select", x);
  return record(select_range(x.shape(), dim, index).view_of(x), select_backward, x, dim, index);
}

void select_backward(const Spec& x, int dim, std::int64_t index, const Tensor& d_result, Tensor& d_x) {
  if (!d_result.defined()) return;
  const Scope scope(__func__);
  add_into_range(d_x, x, select_range(x.shape, dim, index), d_result);
}

}  // namespace ad
