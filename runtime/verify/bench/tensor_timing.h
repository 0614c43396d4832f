// All that timing needs of the tensor runtime beyond the verifier's needs, so that plain C++ links none of
// it.
#pragma once

#include <cstdint>
#include <functional>

#include "ad/detail/verify/leaves.h"

namespace ad::detail::bench {

class Profile;

class TensorTiming {
 public:
  TensorTiming() = default;
  TensorTiming(const TensorTiming&) = delete;
  TensorTiming& operator=(const TensorTiming&) = delete;
  virtual ~TensorTiming() = default;

  // Restarts the random numbers, and turns deterministic mode off, as it is in a user's program.
  virtual void restart(std::uint64_t seed) = 0;
  // Gives the tensor new storage, with each element scaled by a random factor within `spread` of 1.
  virtual void scale(const verify::Leaf& leaf, double spread) = 0;
  // Waits for every stream of the GPU, and throws if a kernel failed.
  virtual void wait_for_cuda() = 0;
  // Tells `profile` of each operator that `work` calls on this thread.
  virtual void watch_operators(Profile& profile, const std::function<void()>& work) = 0;
};

}  // namespace ad::detail::bench
