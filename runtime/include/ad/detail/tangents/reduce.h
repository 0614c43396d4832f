// The tangents of reductions, softmax and the losses. See tangent_rules.h.
#pragma once

#include <algorithm>
#include <cstdint>

#include "ad/detail/tangents/terms.h"
#include "ad/ops/compare.h"
#include "ad/ops/index.h"
#include "ad/ops/loss.h"
#include "ad/ops/math.h"
#include "ad/ops/normalize.h"
#include "ad/ops/reduce.h"

namespace ad::detail::library_models {

AD_RULE(ad::sum)
inline Tensor sum_jvp(const Dims& dims, bool keepdim, const Tensor& d_x) {
  if (!d_x.defined()) return {};
  return sum(d_x, dims, keepdim);
}

AD_RULE(ad::mean)
inline Tensor mean_jvp(const Dims& dims, bool keepdim, const Tensor& d_x) {
  if (!d_x.defined()) return {};
  return mean(d_x, dims, keepdim);
}

inline Tensor mean_where(const Tensor& is_chosen, const Tensor& x, const Dims& dims, bool keepdim) {
  const Tensor count = sum(is_chosen, dims, keepdim);
  return sum(where(is_chosen, x, 0.0), dims, keepdim) / count;
}

AD_RULE(ad::amax)
inline Tensor amax_jvp(const Tensor& x, const Dims& dims, bool keepdim, const Tensor& d_x) {
  if (!d_x.defined()) return {};
  return mean_where(x == amax(x, dims, true), d_x, dims, keepdim);
}

AD_RULE(ad::amin)
inline Tensor amin_jvp(const Tensor& x, const Dims& dims, bool keepdim, const Tensor& d_x) {
  if (!d_x.defined()) return {};
  return mean_where(x == amin(x, dims, true), d_x, dims, keepdim);
}

AD_RULE(ad::var)
inline Tensor var_jvp(const Tensor& x, const Dims& dims, std::int64_t correction, bool keepdim,
                      const Tensor& result, const Tensor& d_x) {
  if (!d_x.defined() || result.numel() == 0) return {};
  const Tensor wide = widen(x);
  const double freedom =
      static_cast<double>(std::max<std::int64_t>(x.numel() / result.numel() - correction, 0));
  return to(sum((wide - mean(wide, dims, true)) * d_x, dims, keepdim) * (2 / freedom), result.dtype());
}

AD_RULE(ad::logsumexp)
inline Tensor logsumexp_jvp(const Tensor& x, const Dims& dims, bool keepdim, const Tensor& d_x) {
  if (!d_x.defined()) return {};
  const Tensor wide = widen(x);
  return to(sum(exp(wide - logsumexp(wide, dims, true)) * d_x, dims, keepdim), x.dtype());
}

AD_RULE(ad::softmax)
inline Tensor softmax_jvp(int dim, const Tensor& result, const Tensor& d_x) {
  if (!d_x.defined()) return {};
  return result * (d_x - sum(result * d_x, dim, true));
}

AD_RULE(ad::log_softmax)
inline Tensor log_softmax_jvp(int dim, const Tensor& result, const Tensor& d_x) {
  if (!d_x.defined()) return {};
  return d_x - sum(exp(result) * d_x, dim, true);
}

AD_RULE(ad::cross_entropy)
inline Tensor cross_entropy_jvp(const Tensor& logits, const Tensor& target, std::int64_t ignore_index,
                                Reduction reduction, const Tensor& d_logits) {
  if (!d_logits.defined()) return {};
  const int classes = logits.dim() == 1 ? 0 : 1;
  const Tensor is_counted = target != static_cast<double>(ignore_index);
  const Tensor index = unsqueeze(where(is_counted, detach(target), 0.0), classes);
  const Tensor expected = sum(softmax(widen(logits), classes) * d_logits, classes);
  Tensor tangent = where(is_counted, expected - squeeze(gather(d_logits, classes, index), classes), 0.0);
  if (reduction != Reduction::kNone) tangent = sum(tangent);
  if (reduction == Reduction::kMean) tangent = tangent / sum(is_counted);
  return to(tangent, logits.dtype());
}

AD_RULE(ad::mse_loss)
inline Tensor mse_loss_jvp(const Tensor& x, const Tensor& target, Reduction reduction, const Tensor& d_x,
                           const Tensor& d_target) {
  const Tensor d_error = subtract_tangents(d_x, d_target);
  if (!d_error.defined()) return {};
  const Tensor tangent = 2 * (x - target) * d_error;
  if (reduction == Reduction::kNone) return tangent;
  if (reduction == Reduction::kSum) return sum(tangent);
  return mean(tangent);
}

}  // namespace ad::detail::library_models
