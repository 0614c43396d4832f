// For a build without CUTLASS, or not for Hopper.
#include "cuda/product.h"

namespace ad::detail::cuda {

bool try_gelu_product(const ProductCall& /*call*/, const Epilogue& /*epilogue*/) {
  return false;
}

}  // namespace ad::detail::cuda
