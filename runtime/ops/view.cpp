#include "ad/ops/view.h"

#include "ops/addition.h"
#include "ops/map.h"
#include "ops/operator.h"
#include "ops/reduction.h"
#include "tensor/body.h"
#include "tensor/layout.h"

namespace ad {

using namespace detail;

namespace {

// `sizes` with its -1 worked out, so that they hold `count` elements. `whole` is for the error.
Shape resolved(Shape sizes, std::int64_t count, const Shape& whole) {
  int unknown = -1;
  std::int64_t known = 1;
  bool fits = true;
  for (int d = 0; d < sizes.size() && fits; ++d) {
    if (sizes[d] == -1 && unknown < 0) {
      unknown = d;
    } else {
      fits = sizes[d] >= 0 && !__builtin_mul_overflow(known, sizes[d], &known);
    }
  }
  if (!fits || (unknown < 0 ? known != count : known == 0 || count % known != 0)) {
    fail({"sizes ", sizes, " do not fit ", count, " elements of shape ", whole});
  }
  if (unknown >= 0) sizes[unknown] = count / known;
  return sizes;
}

Tensor reshaped(const Tensor& x, const Shape& shape) {
  if (shape == x.shape()) return x;
  if (const auto strides = reshaped_strides(x.shape(), x.strides(), shape))
    return make_view(x, shape, *strides);
  return make_view(packed(x), shape, contiguous_strides(shape));
}

void reshape_rule(const char* name, const Spec& x, const Tensor& d_result, Tensor& d_x) {
  if (!d_result.defined() || !wants(d_x, x)) return;
  const Scope scope(name);
  if (d_result.numel() != x.shape.numel() || d_result.dtype() != x.dtype || d_result.device() != x.device) {
    fail({"d_result, ", d_result, ", does not fit the operand ", x});
  }
  accumulate(d_x, reshaped(d_result, x.shape));
}

Dims checked_permutation(const Dims& dims, const Shape& shape) {
  if (dims.size() != shape.size()) fail({dims, " does not list each dimension of shape ", shape});
  dim_set(dims, shape);
  Dims order;
  for (const std::int64_t dim : dims) order.push_back(wrap_dim(dim, shape));
  return order;
}

Tensor transposed(const Tensor& x, int dim0, int dim1) {
  Shape shape = x.shape();
  Shape strides = x.strides();
  const int first = wrap_dim(dim0, shape);
  const int second = wrap_dim(dim1, shape);
  std::swap(shape[first], shape[second]);
  std::swap(strides[first], strides[second]);
  return make_view(x, shape, strides);
}

}  // namespace

Tensor reshape(const Tensor& x, const Shape& shape) {
  Operator record("reshape", x);
  return record(reshaped(x, resolved(shape, x.numel(), x.shape())), reshape_backward, x);
}

void reshape_backward(const Spec& x, const Tensor& d_result, Tensor& d_x) {
  reshape_rule(__func__, x, d_result, d_x);
}

Tensor view(const Tensor& x, const Shape& shape) {
  Operator record("view", x);
  const Shape sizes = resolved(shape, x.numel(), x.shape());
  const auto strides = reshaped_strides(x.shape(), x.strides(), sizes);
  if (!strides) {
    fail({"shape ", x.shape(), " with strides ", x.strides(), " has no view of shape ", sizes,
          "; use reshape"});
  }
  return record(make_view(x, sizes, *strides), view_backward, x);
}

void view_backward(const Spec& x, const Tensor& d_result, Tensor& d_x) {
  reshape_rule(__func__, x, d_result, d_x);
}

Tensor flatten(const Tensor& x, int start_dim, int end_dim) {
  Operator record("flatten", x);
  const Shape& old = x.shape();
  const int first = wrap_dim(start_dim, old);
  const int last = wrap_dim(end_dim, old);
  if (first > last) fail({"dimension ", start_dim, " comes after ", end_dim, " in shape ", old});
  Shape shape = part(old, 0, first);
  shape.push_back(old.empty() ? 1 : part(old, first, last + 1).numel());
  return record(reshaped(x, joined(shape, part(old, last + 1, old.size()))), flatten_backward, x);
}

void flatten_backward(const Spec& x, const Tensor& d_result, Tensor& d_x) {
  reshape_rule(__func__, x, d_result, d_x);
}

Tensor unflatten(const Tensor& x, int dim, const Shape& sizes) {
  Operator record("unflatten", x);
  const Shape& old = x.shape();
  const int d = existing_dim(dim, old);
  const Shape shape =
      joined(joined(part(old, 0, d), resolved(sizes, old[d], old)), part(old, d + 1, old.size()));
  return record(reshaped(x, shape), unflatten_backward, x);
}

void unflatten_backward(const Spec& x, const Tensor& d_result, Tensor& d_x) {
  reshape_rule(__func__, x, d_result, d_x);
}

Tensor squeeze(const Tensor& x, const Dims& dims) {
  Operator record("squeeze", x);
  DimSet dropped = dim_set(dims, x.shape());
  for (int d = 0; d < x.dim(); ++d) {
    if (x.size(d) != 1) dropped &= ~(DimSet{1} << d);
  }
  return record(reshaped(x, reduced_shape(x.shape(), dropped, false)), squeeze_backward, x);
}

void squeeze_backward(const Spec& x, const Tensor& d_result, Tensor& d_x) {
  reshape_rule(__func__, x, d_result, d_x);
}

Tensor unsqueeze(const Tensor& x, int dim) {
  Operator record("unsqueeze", x);
  if (dim < -x.dim() - 1 || dim > x.dim()) throw_bad_dimension("unsqueeze", dim, x.shape());
  return record(reshaped(x, inserted(x.shape(), dim < 0 ? dim + x.dim() + 1 : dim, 1)), unsqueeze_backward,
                x);
}

void unsqueeze_backward(const Spec& x, const Tensor& d_result, Tensor& d_x) {
  reshape_rule(__func__, x, d_result, d_x);
}

Tensor transpose(const Tensor& x, int dim0, int dim1) {
  Operator record("transpose", x);
  return record(transposed(x, dim0, dim1), transpose_backward, dim0, dim1);
}

void transpose_backward(int dim0, int dim1, const Tensor& d_result, Tensor& d_x) {
  if (!d_result.defined()) return;
  const Scope scope(__func__);
  accumulate(d_x, transposed(d_result, dim0, dim1));
}

Tensor permute(const Tensor& x, const Dims& dims) {
  Operator record("permute", x);
  const Dims order = checked_permutation(dims, x.shape());
  return record(make_view(x, permuted(x.shape(), order), permuted(x.strides(), order)), permute_backward,
                dims);
}

void permute_backward(const Dims& dims, const Tensor& d_result, Tensor& d_x) {
  if (!d_result.defined()) return;
  const Scope scope(__func__);
  const Dims order = checked_permutation(dims, d_result.shape());
  Dims inverse = order;
  for (int d = 0; d < order.size(); ++d) inverse[static_cast<int>(order[d])] = d;
  accumulate(d_x,
             make_view(d_result, permuted(d_result.shape(), inverse), permuted(d_result.strides(), inverse)));
}

Tensor expand(const Tensor& x, const Shape& shape) {
  Operator record("expand", x);
  const int added = shape.size() - x.dim();
  Shape sizes = shape;
  Shape strides = shape;
  for (int d = 0; d < shape.size() && added >= 0; ++d) {
    if (d >= added && sizes[d] == -1) sizes[d] = x.size(d - added);
    strides[d] = d >= added && sizes[d] == x.size(d - added) ? x.stride(d - added) : 0;
  }
  if (!broadcasts_to(x.shape(), sizes)) fail({"shape ", x.shape(), " does not broadcast to ", shape});
  return record(make_view(x, sizes, strides), expand_backward, x);
}

void expand_backward(const Spec& x, const Tensor& d_result, Tensor& d_x) {
  if (!d_result.defined()) return;
  const Scope scope(__func__);
  add_reduced(d_x, x, d_result);
}

}  // namespace ad
