#include "ad/ops/index.h"

#include "ops/addition.h"
#include "ops/indices.h"
#include "ops/map.h"
#include "ops/operator.h"
#include "tensor/body.h"
#include "tensor/layout.h"

namespace ad {

using namespace detail;

namespace {

// `table` and `picked` are contiguous, and `indices` is also int64.
IndexCall index_call(const Tensor& table, int dim, const Tensor& indices, bool per_element,
                     const Tensor& picked) {
  const Shape& shape = table.shape();
  return {Scope::name(),
          table.dtype(),
          part(shape, 0, dim).numel(),
          shape[dim],
          per_element ? indices.size(dim) : indices.numel(),
          part(shape, dim + 1, shape.size()).numel(),
          static_cast<const std::int64_t*>(data_of(indices)),
          per_element,
          data_of(table),
          data_of(picked)};
}

Tensor pick(const Tensor& table, int dim, const Tensor& index, bool per_element, const Shape& shape) {
  const Tensor indices = packed_indices(index, table.device());
  const Tensor source = packed(table);
  Tensor result = allocate({shape, table.dtype(), table.device()});
  if (result.numel() > 0)
    backend_of(table.device()).gather(index_call(source, dim, indices, per_element, result));
  return result;
}

// Once the adjoint exists, this costs as much as what was picked, however large the table.
void add_picked(Tensor& adjoint, const Spec& table, int dim, const Tensor& index, bool per_element,
                const Tensor& picked) {
  const Tensor indices = packed_indices(index, table.device);
  const Tensor source = packed(picked);
  make_writable_and_contiguous(adjoint, table);
  if (source.numel() > 0) {
    backend_of(table.device).scatter_add(index_call(adjoint, dim, indices, per_element, source));
  }
}

Shape embedded_shape(const Tensor& indices, const Spec& weight) {
  if (weight.shape.size() != 2) fail({"the weight must have 2 dimensions, but is ", weight});
  return inserted(indices.shape(), indices.dim(), weight.shape[1]);
}

Shape selected_shape(const Shape& shape, int dim, const Tensor& index) {
  if (index.dim() > 1) fail({"the index must have at most 1 dimension, but is ", index});
  return with_item(shape, dim, index.numel());
}

// The part of `shape` that a gather can reach.
Shape gathered_region(const Shape& shape, int dim, const Tensor& index) {
  bool fits = index.dim() == shape.size();
  for (int d = 0; d < shape.size() && fits; ++d) fits = d == dim || index.size(d) <= shape[d];
  if (!fits)
    fail({"an index of shape ", index.shape(), " does not fit shape ", shape, " along dimension ", dim});
  return with_item(index.shape(), dim, shape[dim]);
}

}  // namespace

Tensor embedding(const Tensor& indices, const Tensor& weight) {
  Operator record("embedding", weight);
  return record(pick(weight, 0, indices, false, embedded_shape(indices, weight)), embedding_backward, indices,
                weight);
}

void embedding_backward(const Tensor& indices, const Spec& weight, const Tensor& d_result, Tensor& d_weight) {
  if (!d_result.defined() || !wants(d_weight, weight)) return;
  const Scope scope(__func__);
  require_spec("d_result", d_result, {embedded_shape(indices, weight), weight.dtype, weight.device});
  add_picked(d_weight, weight, 0, indices, false, d_result);
}

Tensor index_select(const Tensor& x, int dim, const Tensor& index) {
  Operator record("index_select", x);
  const int d = existing_dim(dim, x.shape());
  return record(pick(x, d, index, false, selected_shape(x.shape(), d, index)), index_select_backward, x, dim,
                index);
}

void index_select_backward(const Spec& x, int dim, const Tensor& index, const Tensor& d_result, Tensor& d_x) {
  if (!d_result.defined() || !wants(d_x, x)) return;
  const Scope scope(__func__);
  const int d = existing_dim(dim, x.shape);
  require_spec("d_result", d_result, {selected_shape(x.shape, d, index), x.dtype, x.device});
  add_picked(d_x, x, d, index, false, d_result);
}

Tensor gather(const Tensor& x, int dim, const Tensor& index) {
  Operator record("gather", x);
  const int d = existing_dim(dim, x.shape());
  const Tensor region = make_view(x, gathered_region(x.shape(), d, index), x.strides());
  return record(pick(region, d, index, true, index.shape()), gather_backward, x, dim, index);
}

void gather_backward(const Spec& x, int dim, const Tensor& index, const Tensor& d_result, Tensor& d_x) {
  if (!d_result.defined() || !wants(d_x, x)) return;
  const Scope scope(__func__);
  const int d = existing_dim(dim, x.shape);
  const Shape shape = gathered_region(x.shape, d, index);
  require_spec("d_result", d_result, {index.shape(), x.dtype, x.device});
  if (shape == x.shape) return add_picked(d_x, x, d, index, true, d_result);
  Tensor d_region;
  add_picked(d_region, {shape, x.dtype, x.device}, d, index, true, d_result);
  make_writable(d_x, x);
  const Tensor region = make_view(d_x, shape, d_x.strides());
  evaluate_into(region, {Formula::kAdd, region, d_region});
}

Tensor index_add(const Tensor& x, int dim, const Tensor& index, const Tensor& source) {
  Operator record("index_add", x, source);
  const int d = existing_dim(dim, x.shape());
  require_floating("the operand", x);
  require_spec("the source", source, {selected_shape(x.shape(), d, index), x.dtype(), x.device()});
  Tensor result = x;
  add_picked(result, x, d, index, false, source);
  return record(result, index_add_backward, dim, index);
}

void index_add_backward(int dim, const Tensor& index, const Tensor& d_result, Adjoint d_x, Adjoint d_source) {
  if (!d_result.defined()) return;
  const Scope scope(__func__);
  if (d_x) accumulate(*d_x, d_result);
  if (d_source) accumulate(*d_source, index_select(d_result, dim, index));
}

}  // namespace ad
