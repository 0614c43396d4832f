#include "ad/ops/reduce.h"

#include <algorithm>
#include <limits>

#include "ad/ops/arithmetic.h"
#include "ad/ops/compare.h"
#include "ad/ops/math.h"
#include "ad/ops/view.h"
#include "ops/addition.h"
#include "ops/map.h"
#include "ops/operator.h"
#include "ops/reduction.h"
#include "tensor/body.h"

namespace ad {

using namespace detail;

namespace {

// The adjoint of a result, with the reduced dimensions put back at size 1.
Tensor restored(const Tensor& d_result, const Spec& x, DimSet dims) {
  const Shape kept = reduced_shape(x.shape, dims, true);
  if (d_result.shape() != kept || d_result.dtype() != x.dtype || d_result.device() != x.device) {
    require_spec("d_result", d_result, {reduced_shape(x.shape, dims, false), x.dtype, x.device});
  }
  return reshape(d_result, kept);
}

Tensor mean_over(const Tensor& x, DimSet dims, bool keepdim) {
  return reduce(Reducer::kSum, x, dims, keepdim, 1 / static_cast<double>(reduced_count(x.shape(), dims)));
}

Tensor extreme(Reducer reducer, const Tensor& x, const Dims& dims, bool keepdim) {
  return cast(reduce(reducer, x, dim_set(dims, x.shape()), keepdim), x.dtype());
}

void extreme_rule(const Tensor& x, const Dims& dims, const Tensor& result, const Tensor& d_result,
                  Tensor& d_x) {
  if (!d_result.defined() || !wants(d_x, x)) return;
  const DimSet set = dim_set(dims, x.shape());
  const Tensor is_extreme = cast(x == restored(result, x, set), accumulation_dtype(x.dtype()));
  const Tensor share = restored(d_result, x, set) / reduce(Reducer::kSum, is_extreme, set, true);
  add_reduced(d_x, x, {Formula::kMul, is_extreme, share});
}

Tensor widened(const Tensor& x) {
  return cast(x, accumulation_dtype(x.dtype()));
}

double degrees_of_freedom(const Shape& shape, DimSet dims, std::int64_t correction) {
  return std::max(0.0, static_cast<double>(reduced_count(shape, dims)) - static_cast<double>(correction));
}

}  // namespace

Tensor sum(const Tensor& x, const Dims& dims, bool keepdim) {
  Operator record("sum", x);
  return record(reduce(Reducer::kSum, x, dim_set(dims, x.shape()), keepdim), sum_backward, x, dims);
}

void sum_backward(const Spec& x, const Dims& dims, const Tensor& d_result, Tensor& d_x) {
  if (!d_result.defined() || !wants(d_x, x)) return;
  const Scope scope(__func__);
  accumulate(d_x, expand(restored(d_result, x, dim_set(dims, x.shape)), x.shape));
}

Tensor mean(const Tensor& x, const Dims& dims, bool keepdim) {
  Operator record("mean", x);
  require_floating("the operand", x);
  return record(mean_over(x, dim_set(dims, x.shape()), keepdim), mean_backward, x, dims);
}

void mean_backward(const Spec& x, const Dims& dims, const Tensor& d_result, Tensor& d_x) {
  if (!d_result.defined()) return;
  const Scope scope(__func__);
  const DimSet set = dim_set(dims, x.shape);
  accumulate(d_x,
             expand(restored(d_result, x, set) / static_cast<double>(reduced_count(x.shape, set)), x.shape));
}

Tensor amax(const Tensor& x, const Dims& dims, bool keepdim) {
  Operator record("amax", x);
  Tensor result = extreme(Reducer::kMax, x, dims, keepdim);
  return record(result, amax_backward, x, dims, result);
}

void amax_backward(const Tensor& x, const Dims& dims, const Tensor& result, const Tensor& d_result,
                   Tensor& d_x) {
  const Scope scope(__func__);
  extreme_rule(x, dims, result, d_result, d_x);
}

Tensor amin(const Tensor& x, const Dims& dims, bool keepdim) {
  Operator record("amin", x);
  Tensor result = extreme(Reducer::kMin, x, dims, keepdim);
  return record(result, amin_backward, x, dims, result);
}

void amin_backward(const Tensor& x, const Dims& dims, const Tensor& result, const Tensor& d_result,
                   Tensor& d_x) {
  const Scope scope(__func__);
  extreme_rule(x, dims, result, d_result, d_x);
}

Tensor var(const Tensor& x, const Dims& dims, std::int64_t correction, bool keepdim) {
  Operator record("var", x);
  require_floating("the operand", x);
  const DimSet set = dim_set(dims, x.shape());
  const Tensor wide = widened(x);
  const Tensor squares = evaluate({Formula::kSquaredDifference, wide, mean_over(wide, set, true)});
  const double scale = 1 / degrees_of_freedom(x.shape(), set, correction);
  return record(cast(reduce(Reducer::kSum, squares, set, keepdim, scale), x.dtype()), var_backward, x, dims,
                correction);
}

void var_backward(const Tensor& x, const Dims& dims, std::int64_t correction, const Tensor& d_result,
                  Tensor& d_x) {
  if (!d_result.defined()) return;
  const Scope scope(__func__);
  const DimSet set = dim_set(dims, x.shape());
  const Tensor wide = widened(x);
  add_reduced(d_x, x,
              {Formula::kScaledDifference, widened(restored(d_result, x, set)), wide,
               mean_over(wide, set, true), 2 / degrees_of_freedom(x.shape(), set, correction)});
}

Tensor logsumexp(const Tensor& x, const Dims& dims, bool keepdim) {
  Operator record("logsumexp", x);
  const DimSet set = dim_set(dims, x.shape());
  const Tensor source = real(x);
  const Spec spec(reduced_shape(x.shape(), set, keepdim), source.dtype(), x.device());
  Tensor result;
  if (x.numel() == 0) {
    result = filled(spec, -std::numeric_limits<double>::infinity());
  } else {
    const Tensor wide = widened(source);
    const Tensor largest = reduce(Reducer::kMax, wide, set, true);
    const Tensor shift = where(isfinite(largest), largest, 0);
    result = log(reduce(Reducer::kSum, exp(wide - shift), set, true)) + shift;
    result = cast(reshape(result, spec.shape), spec.dtype);
  }
  return record(result, logsumexp_backward, x, dims);
}

void logsumexp_backward(const Tensor& x, const Dims& dims, const Tensor& d_result, Tensor& d_x) {
  if (!d_result.defined() || !wants(d_x, x)) return;
  const Scope scope(__func__);
  const DimSet set = dim_set(dims, x.shape());
  // The result is worked out again, since its rounding to 16 bits would be exponentiated.
  const Tensor wide = widened(x);
  add_reduced(d_x, x,
              {Formula::kMul, exp(wide - logsumexp(wide, dims, true)), widened(restored(d_result, x, set))});
}

Tensor argmax(const Tensor& x, const Dims& dims, bool keepdim) {
  const Scope scope(__func__);
  const PauseRecording pause;
  return reduce(Reducer::kArgMax, x, dim_set(dims, x.shape()), keepdim);
}

Tensor argmin(const Tensor& x, const Dims& dims, bool keepdim) {
  const Scope scope(__func__);
  const PauseRecording pause;
  return reduce(Reducer::kArgMin, x, dim_set(dims, x.shape()), keepdim);
}

Tensor any(const Tensor& x, const Dims& dims, bool keepdim) {
  const Scope scope(__func__);
  const PauseRecording pause;
  return cast(sum(cast(x, kBool), dims, keepdim), kBool);
}

Tensor all(const Tensor& x, const Dims& dims, bool keepdim) {
  const Scope scope(__func__);
  return logical_not(any(logical_not(x), dims, keepdim));
}

}  // namespace ad
