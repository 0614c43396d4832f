#include "ad/ops/loss.h"

#include "ad/ops/compare.h"
#include "ad/ops/view.h"
#include "ops/addition.h"
#include "ops/indices.h"
#include "ops/map.h"
#include "ops/operator.h"
#include "ops/reduction.h"
#include "tensor/body.h"
#include "tensor/layout.h"
#include "tensor/observer.h"

namespace ad {

using namespace detail;

namespace {

// A contiguous row of logits for each target.
Tensor logit_rows(const Tensor& logits, const Tensor& target) {
  require_floating("the logits", logits);
  if (logits.dim() == 0 || target.shape() != erased(logits.shape(), logits.dim() == 1 ? 0 : 1)) {
    fail({"logits of shape ", logits.shape(), " do not fit a target of shape ", target.shape(),
          "; they must be [N, classes, ...] and [N, ...]"});
  }
  if (logits.numel() == 0 && target.numel() > 0)
    fail({"logits of shape ", logits.shape(), " have no classes"});
  if (logits.dim() <= 2) return packed(logits);
  Dims order = 0;
  for (int d = 2; d < logits.dim(); ++d) order.push_back(d);
  order.push_back(1);
  return packed(permute(logits, order));
}

// Undoes the permutation of logit_rows.
Tensor with_classes_second(const Tensor& rows) {
  Dims order = {0, rows.dim() - 1};
  for (int d = 1; d < rows.dim() - 1; ++d) order.push_back(d);
  return permute(rows, order);
}

Spec statistics_for(const Tensor& rows, const Tensor& target) {
  return {{target.numel(), 2}, accumulation_dtype(rows.dtype()), rows.device()};
}

CrossEntropyCall cross_entropy_call(const Tensor& rows, const Tensor& indices,
                                    const CrossEntropySaved& saved) {
  CrossEntropyCall call{};
  call.dtype = rows.dtype();
  call.rows = indices.numel();
  call.classes = rows.size(-1);
  call.logits = data_of(rows);
  call.target = static_cast<const std::int64_t*>(data_of(indices));
  call.ignore_index = saved.ignore_index;
  call.statistics = data_of(saved.statistics);
  return call;
}

Tensor sum_of_all(const Tensor& x, double scale = 1) {
  return reduce(Reducer::kSum, x, dim_set({}, x.shape()), false, scale);
}

double weight_of_each(Reduction reduction, std::int64_t count) {
  return reduction == Reduction::kMean ? 1 / static_cast<double>(count) : 1;
}

DType difference_dtype(const Tensor& x, const Tensor& target) {
  require_floating("x", x);
  // PyTorch broadcasts with a warning, and [N, 1] against [N] then trains on the wrong loss.
  if (x.shape() != target.shape())
    fail({"x and the target must have one shape, but are ", x, " and ", target});
  return promoted(x, target);
}

}  // namespace

Tensor cross_entropy(const Tensor& logits, const Tensor& target, std::int64_t ignore_index,
                     Reduction reduction) {
  CrossEntropySaved saved;
  return cross_entropy_forward(logits, target, ignore_index, reduction, saved);
}

Tensor cross_entropy_forward(const Tensor& logits, const Tensor& target, std::int64_t ignore_index,
                             Reduction reduction, CrossEntropySaved& saved) {
  Operator record("cross_entropy", logits);
  const Tensor indices = packed_indices(target, logits.device());
  const Tensor rows = logit_rows(logits, target);
  saved = {allocate(statistics_for(rows, target)), {}, ignore_index, reduction};
  Tensor loss = allocate({target.shape(), saved.statistics.dtype(), logits.device()});
  CrossEntropyCall call = cross_entropy_call(rows, indices, saved);
  call.losses = data_of(loss);
  if (call.rows > 0) backend_of(logits.device()).cross_entropy(call);
  if (reduction != Reduction::kNone) loss = sum_of_all(loss);
  if (reduction == Reduction::kMean) {
    saved.count = sum_of_all(cast(indices != static_cast<double>(ignore_index), loss.dtype()));
    loss = evaluate({Formula::kDiv, loss, saved.count});
  }
  return record(cast(loss, logits.dtype()), cross_entropy_backward, logits, target, saved);
}

void cross_entropy_backward(Tensor logits, const Tensor& target, const CrossEntropySaved& saved,
                            const Tensor& d_result, Tensor& d_logits) {
  if (!d_result.defined()) return;
  const Scope scope(__func__);
  const bool is_reduced = saved.reduction != Reduction::kNone;
  require_spec("d_result", d_result,
               {is_reduced ? Shape() : target.shape(), logits.dtype(), logits.device()});
  const Tensor indices = packed_indices(target, logits.device());
  const Tensor rows = logit_rows(take(logits), target);
  require_spec("the saved statistics", saved.statistics, statistics_for(rows, target));
  Tensor d_losses = packed(d_result, saved.statistics.dtype());
  if (saved.reduction == Reduction::kMean) d_losses = evaluate({Formula::kDiv, d_losses, saved.count});

  Tensor term;
  Tensor& d_rows = rows.dim() <= 2 ? d_logits : term;
  const bool overwrites = !d_rows.defined() && is_sole_owner(rows) && is_like_new(rows) &&
                          rows.strides() == contiguous_strides(rows.shape());
  Addition addition(overwrites ? unused : d_rows, spec_of(rows));
  CrossEntropyCall call = cross_entropy_call(rows, indices, saved);
  call.d_losses = data_of(d_losses);
  call.d_losses_stride = is_reduced ? 0 : 1;
  call.d_logits = overwrites ? Output{data_of(rows)} : addition.output();
  if (overwrites) note_writing(rows);
  if (call.rows > 0) backend_of(rows.device()).cross_entropy_backward(call);
  addition.commit();
  if (overwrites) d_rows = rows;
  if (term.defined()) accumulate(d_logits, with_classes_second(term));
}

Tensor mse_loss(const Tensor& x, const Tensor& target, Reduction reduction) {
  Operator record("mse_loss", x, target);
  const DType dtype = difference_dtype(x, target);
  Tensor loss = evaluate_as(accumulation_dtype(dtype), Formula::kSquaredDifference, x, target);
  if (reduction != Reduction::kNone) loss = sum_of_all(loss, weight_of_each(reduction, x.numel()));
  return record(cast(loss, dtype), mse_loss_backward, x, target, reduction);
}

void mse_loss_backward(const Tensor& x, const Tensor& target, Reduction reduction, const Tensor& d_result,
                       Adjoint d_x, Adjoint d_target) {
  if (!d_result.defined()) return;
  const Scope scope(__func__);
  const DType dtype = difference_dtype(x, target);
  require_spec("d_result", d_result,
               {reduction == Reduction::kNone ? x.shape() : Shape(), dtype, x.device()});
  const Tensor left = cast(x, dtype);
  const Tensor right = cast(target, dtype);
  const double scale = 2 * weight_of_each(reduction, x.numel());
  add_reduced(d_x, spec_of(x), {Formula::kScaledDifference, d_result, left, right, scale});
  add_reduced(d_target, spec_of(target), {Formula::kScaledDifference, d_result, right, left, scale});
}

}  // namespace ad
