// What a hand-written kernel must know before it writes over a tensor.
#pragma once

#include "ad/tensor.h"

namespace ad {

// Whether a copy or a view of `x` exists, which would see the write.
AD_CONST bool is_shared(const Tensor& x);

}  // namespace ad
