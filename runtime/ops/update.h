// The optimizers' fused steps on whole tensors.
#pragma once

#include "ad/tensor.h"
#include "backend/updates.h"

namespace ad::detail {

// Each changes the storage of `parameter` and of the state in place. State that is empty starts as zeros,
// with the parameter's shape and accumulation dtype. An empty `master` of a 16-bit parameter starts as a
// float32 copy of it; for other parameters it stays empty, as does `velocity` without momentum.
// The gradient has the parameter's dtype or the wide one. `clipping` is empty, or a float64 factor for it.
void adamw_update(Tensor& parameter, const Tensor& gradient, Tensor& master, Tensor& first, Tensor& second,
                  const AdamWStep<double>& step, const Tensor& clipping = {});
void sgd_update(Tensor& parameter, const Tensor& gradient, Tensor& master, Tensor& velocity,
                const SgdStep<double>& step, const Tensor& clipping = {});

}  // namespace ad::detail
