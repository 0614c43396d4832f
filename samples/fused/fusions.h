// The hand-written kernels, each under the operators that say what it computes.
#pragma once

#include <ad/ad.h>

#include <utility>

namespace fused {

using ad::Tensor;

inline constexpr double kEps = 1e-5;
inline constexpr std::int64_t kIgnoreIndex = -100;

struct Normed {
  Tensor sum, normed;
};

inline Normed plain_add_norm(const Tensor& x, const Tensor& branch, const Tensor& weight, const Tensor& bias,
                             ad::NormSaved& saved) {
  const Tensor sum = x + branch;
  return {sum, layer_norm_forward(sum, weight, bias, kEps, saved)};
}

AD_FUSION_OF(plain_add_norm)
Normed add_norm(const Tensor& x, const Tensor& branch, const Tensor& weight, const Tensor& bias,
                ad::NormSaved& saved);

// The sum's adjoint is also the branch's, and so its rows add up to that of the bias which ends the branch.
inline void plain_add_norm_backward(const Tensor& sum, const Tensor& weight, const ad::NormSaved& saved,
                                    const Tensor& d_normed, Tensor& d_sum, Tensor& d_weight, Tensor& d_bias,
                                    ad::Adjoint d_branch_bias) {
  layer_norm_backward(sum, weight, weight, saved, d_normed, d_sum, d_weight, d_bias);
  if (d_branch_bias) accumulate(*d_branch_bias, ad::sum(flatten(d_sum, 0, -2), 0));
}

AD_FUSION_OF(plain_add_norm_backward)
void add_norm_backward(const Tensor& sum, const Tensor& weight, const ad::NormSaved& saved,
                       const Tensor& d_normed, Tensor& d_sum, Tensor& d_weight, Tensor& d_bias,
                       ad::Adjoint d_branch_bias);

inline Tensor plain_loss_and_backward(Tensor logits, const Tensor& target, const Tensor& d_result,
                                      Tensor& d_logits) {
  ad::CrossEntropySaved saved;
  Tensor loss = cross_entropy_forward(logits, target, kIgnoreIndex, ad::Reduction::kMean, saved);
  cross_entropy_backward(std::move(logits), target, saved, d_result, d_logits);
  return loss;
}

// Where the seed is known beforehand, one read of the logits serves both passes. Given the last handle to
// them, it writes their adjoint over them. A target that is out of range makes the loss NaN.
AD_FUSION_OF(plain_loss_and_backward)
Tensor loss_and_backward(Tensor logits, const Tensor& target, const Tensor& d_result, Tensor& d_logits);

inline Tensor mean_loss(const Tensor& logits, const Tensor& target) {
  return cross_entropy(logits, target);
}

// Its reference has no `d_result`, so this is the derivative.
AD_FUSION_OF(mean_loss)
void mean_loss_backward(Tensor logits, const Tensor& target, const Tensor& d_result, Tensor& d_logits);

}  // namespace fused
