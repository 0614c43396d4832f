// The hook that `adtool verify` puts on each branch of the user's code, to see which ways the examples go.
#pragma once

#include <type_traits>

#ifdef __CUDACC__
#define AD_DETAIL_ANYWHERE __host__ __device__
#else
#define AD_DETAIL_ANYWHERE
#endif

namespace ad::detail::verify {

// Two for each branch: its condition has been false, and it has been true. Null while runs do not count.
inline unsigned char* branch_marks = nullptr;

AD_DETAIL_ANYWHERE constexpr bool took([[maybe_unused]] int branch, bool condition) {
#ifndef __CUDA_ARCH__
  if (!std::is_constant_evaluated() && branch_marks != nullptr)
    __atomic_store_n(branch_marks + (2 * branch + (condition ? 1 : 0)), 1, __ATOMIC_RELAXED);
#endif
  return condition;
}

}  // namespace ad::detail::verify
