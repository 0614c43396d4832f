#include "ops/reduction.h"

#include "ops/map.h"
#include "tensor/body.h"
#include "tensor/errors.h"
#include "tensor/layout.h"

namespace ad::detail {
namespace {

bool has(DimSet dims, std::int64_t d) {
  return (dims >> d & 1U) != 0;
}

bool gives_positions(Reducer reducer) {
  return reducer == Reducer::kArgMax || reducer == Reducer::kArgMin;
}

// The reduced dimensions, placed after the first `outer` of the kept ones.
Dims arrangement(const Dims& kept, const Dims& reduced, int outer) {
  return joined(joined(part(kept, 0, outer), reduced), part(kept, outer, kept.size()));
}

void sum_of_nothing(Output out, const Spec& spec, double scale) {
  MapCall call{};
  call.formula = Formula::kFill;
  call.input_dtype = call.output_dtype = spec.dtype;
  call.rank = 1;
  call.sizes[0] = spec.shape.numel();
  call.out = out;
  call.out_strides[0] = 1;
  call.p = 0 * scale;
  backend_of(spec.device).map(call);
}

}  // namespace

DimSet dim_set(const Dims& dims, const Shape& shape) {
  const DimSet every = (DimSet{1} << shape.size()) - 1;
  if (dims.empty()) return every;
  DimSet set = 0;
  for (const std::int64_t dim : dims) {
    const int d = wrap_dim(dim, shape);
    if (has(set, d)) fail({"dimension ", d, " appears twice in ", dims});
    set |= DimSet{1} << d;
  }
  return set & every;
}

Shape reduced_shape(const Shape& shape, DimSet dims, bool keepdim) {
  Shape result;
  for (int d = 0; d < shape.size(); ++d) {
    if (keepdim || !has(dims, d)) result.push_back(has(dims, d) ? 1 : shape[d]);
  }
  return result;
}

std::int64_t reduced_count(const Shape& shape, DimSet dims) {
  return reduced_shape(shape, ~dims, false).numel();
}

void reduce_into(Output out, DType output_dtype, Reducer reducer, const Tensor& x, DimSet dims,
                 double scale) {
  const Shape& shape = x.shape();
  const Shape result_shape = reduced_shape(shape, dims, false);
  const std::int64_t length = reduced_count(shape, dims);
  if (length == 0 && reducer != Reducer::kSum) fail({"a reduced dimension of shape ", shape, " has size 0"});
  if (result_shape.numel() == 0) return;
  if (length == 0) return sum_of_nothing(out, {result_shape, output_dtype, x.device()}, scale);

  Dims kept;
  Dims reduced;
  int outer = 0;
  for (int d = 0; d < shape.size(); ++d) {
    (has(dims, d) ? reduced : kept).push_back(d);
    if (has(dims, d)) outer = kept.size();
  }
  if (!x.is_contiguous() && !gives_positions(reducer)) {
    reduced = permuted(reduced, stride_order(permuted(x.strides(), reduced)));
  }
  const auto fits = [&](int count) {
    const Dims order = arrangement(kept, reduced, count);
    return is_contiguous(permuted(shape, order), permuted(x.strides(), order));
  };
  Tensor copy;
  if (!fits(outer)) {
    int other = 0;
    while (other <= kept.size() && !fits(other)) ++other;
    if (other <= kept.size()) {
      outer = other;
    } else {
      const Dims order = arrangement(kept, reduced, outer);
      copy = packed(make_view(x, permuted(shape, order), permuted(x.strides(), order)));
    }
  }
  backend_of(x.device())
      .reduce({reducer, x.dtype(), output_dtype, part(result_shape, 0, outer).numel(), length,
               part(result_shape, outer, kept.size()).numel(), data_of(copy.defined() ? copy : x), out,
               scale});
}

Tensor reduce(Reducer reducer, const Tensor& x, DimSet dims, bool keepdim, double scale) {
  const Tensor source = x.is_floating_point() ? x : cast(x, kInt64);
  const DType dtype = gives_positions(reducer) ? kInt64 : source.dtype();
  Tensor result = allocate({reduced_shape(x.shape(), dims, keepdim), dtype, x.device()});
  reduce_into({data_of(result)}, dtype, reducer, source, dims, scale);
  return result;
}

}  // namespace ad::detail
