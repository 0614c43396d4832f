// The ways to multiply matrices. Each returns false, with the output untouched, if it does not take the call.
#pragma once

#include "backend/fused_kernels.h"

namespace ad::detail::cuda {

// For a product so small that a call of cuBLASLt would keep the host busy longer than it keeps the device.
bool try_small_product(const ProductCall& call);

// For a large 16-bit product: by cuBLASLt, on padded copies of those arrays whose rows are not aligned.
bool try_padded_product(const ProductCall& call);

// For a large bfloat16 product on Hopper, whose epilogue is kGelu or kGeluBackward.
bool try_gelu_product(const ProductCall& call, const Epilogue& epilogue);

// By cuBLASLt, for a batch of at most kMaxLibraryBatch. It takes every call without a bias or an epilogue.
bool try_library_product(const ProductCall& call, const Epilogue& epilogue = {});

// The most that fits in one dimension of a grid, where a library kernel may put the batch.
inline constexpr std::int64_t kMaxLibraryBatch = 65535;

}  // namespace ad::detail::cuda
