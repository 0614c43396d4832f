#include "ad/ad.h"
#include "distributed/world.h"
#include "ops/operator.h"
#include "tensor/body.h"

namespace ad::distributed {
namespace {

using detail::Operator;
using detail::distributed::Collective;
using detail::distributed::Pending;
using detail::distributed::transport;

Tensor same(const Tensor& x) {
  return detail::make_view(x, x.shape(), x.strides());
}

Tensor along(Collective collective, const Tensor& x, int dim) {
  dim = detail::existing_dim(dim, x.shape());
  if (transport() == nullptr) return same(x);
  return transpose(Pending(collective, transpose(x, 0, dim), dim).get(), 0, dim);
}

std::int64_t shard_length(const Shape& shape, int dim) {
  const std::int64_t length = shape[detail::existing_dim(dim, shape)];
  if (length % world_size() != 0)
    detail::fail({"dimension ", dim, " of ", shape, " does not divide among ", world_size(), " ranks"});
  return length / world_size();
}

}  // namespace

int rank() {
  return transport() != nullptr ? transport()->rank : 0;
}

int world_size() {
  return transport() != nullptr ? transport()->size : 1;
}

Traffic traffic() {
  return detail::distributed::traffic;
}

Tensor all_reduce(const Tensor& x) {
  Operator record("all_reduce", x);
  return record(transport() != nullptr ? Pending(Collective::kAllReduce, x).get() : same(x),
                all_reduce_backward);
}

void all_reduce_backward(const Tensor& d_result, Tensor& d_x) {
  if (d_result.defined()) accumulate(d_x, all_reduce(d_result));
}

Tensor all_gather(const Tensor& x, int dim) {
  Operator record("all_gather", x);
  return record(along(Collective::kAllGather, x, dim), all_gather_backward, dim);
}

void all_gather_backward(int dim, const Tensor& d_result, Tensor& d_x) {
  if (d_result.defined()) accumulate(d_x, reduce_scatter(d_result, dim));
}

Tensor reduce_scatter(const Tensor& x, int dim) {
  Operator record("reduce_scatter", x);
  shard_length(x.shape(), dim);
  return record(along(Collective::kReduceScatter, x, dim), reduce_scatter_backward, dim);
}

void reduce_scatter_backward(int dim, const Tensor& d_result, Tensor& d_x) {
  if (d_result.defined()) accumulate(d_x, all_gather(d_result, dim));
}

Tensor shard(const Tensor& x, int dim) {
  Operator record("shard", x);
  const std::int64_t length = shard_length(x.shape(), dim);
  Tensor part = clone(narrow(x, dim, rank() * length, length));
  if (detail::distributed::listed_shards != nullptr)
    detail::distributed::listed_shards->emplace_back(part, dim);
  return record(part, shard_backward, x, dim);
}

void shard_backward(const Spec& x, int dim, const Tensor& d_result, Tensor& d_x) {
  narrow_backward(x, dim, rank() * shard_length(x.shape, dim), d_result, d_x);
}

}  // namespace ad::distributed
