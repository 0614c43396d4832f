// A model that needs the BLAS.
#pragma once

#include <ad/ad.h>

AD_DIFFERENTIABLE inline ad::Tensor square(const ad::Tensor& x) {
  return sum(matmul(x, x));
}

AD_EXAMPLE(square) auto square_example() {
  return std::tuple{ad::randn({3, 3})};
}
