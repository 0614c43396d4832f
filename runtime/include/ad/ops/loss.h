// Loss functions.
#pragma once

#include <cstdint>

#include "ad/ops/accumulate.h"
#include "ad/tensor.h"

namespace ad {

enum class Reduction { kNone, kMean, kSum };

struct CrossEntropySaved {
  Tensor statistics;  // each row's maximum, and the logarithm of its sum of exponentials
  Tensor count;       // of the targets that are not ignored, for a mean
  std::int64_t ignore_index = 0;
  Reduction reduction = Reduction::kMean;
};

// logits [N, classes, ...] or [classes]; `target` holds class indices and lacks that dimension.
Tensor cross_entropy(const Tensor& logits, AD_CONST const Tensor& target, std::int64_t ignore_index = -100,
                     Reduction reduction = Reduction::kMean);
AD_RULE(cross_entropy)
Tensor cross_entropy_forward(const Tensor& logits, const Tensor& target, std::int64_t ignore_index,
                             Reduction reduction, CrossEntropySaved& saved);
// Given the last handle to the logits, it writes their adjoint over them.
AD_RULE(cross_entropy)
void cross_entropy_backward(Tensor logits, const Tensor& target, const CrossEntropySaved& saved,
                            const Tensor& d_result, Tensor& d_logits);

Tensor mse_loss(const Tensor& x, const Tensor& target, Reduction reduction = Reduction::kMean);
AD_RULE(mse_loss)
void mse_loss_backward(const Tensor& x, const Tensor& target, Reduction reduction, const Tensor& d_result,
                       Adjoint d_x, Adjoint d_target);

}  // namespace ad
