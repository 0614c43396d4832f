// The adjoints of the warp shuffles. Each takes the adjoint of what a lane received, and returns that of what
// the lane sent. The other arguments are those of the shuffle.
#pragma once

#include "ad/cuda/threads.cuh"

namespace ad::detail::threads {

__device__ inline bool has_lane(unsigned mask, int lane) {
  return (((mask & lanes()) >> (lane % kWarp)) & 1U) != 0;
}

}  // namespace ad::detail::threads

namespace ad::cuda {

template <class T>
__device__ T shfl_down_backward(unsigned mask, T seed, unsigned delta, int width = 32) {
  const int lane = detail::threads::lane();
  const auto distance = static_cast<int>(delta % 32);
  const T sent = __shfl_up_sync(mask, seed, delta, width);
  const bool was_read = lane % width >= distance && detail::threads::has_lane(mask, lane - distance);
  return (was_read ? sent : T(0)) + (lane % width + distance >= width ? seed : T(0));
}

template <class T>
__device__ T shfl_up_backward(unsigned mask, T seed, unsigned delta, int width = 32) {
  const int lane = detail::threads::lane();
  const auto distance = static_cast<int>(delta % 32);
  const T sent = __shfl_down_sync(mask, seed, delta, width);
  const bool was_read = lane % width + distance < width && detail::threads::has_lane(mask, lane + distance);
  return (was_read ? sent : T(0)) + (lane % width < distance ? seed : T(0));
}

// A lane may read from an earlier group of `width` lanes. In place of a later one, it reads itself.
template <class T>
__device__ T shfl_xor_backward(unsigned mask, T seed, int bits, int width = 32) {
  const int lane = detail::threads::lane();
  const int partner = (lane ^ bits) & 31;
  const T sent = __shfl_xor_sync(mask, seed, bits);
  const bool was_read = (bits < width || partner > lane) && detail::threads::has_lane(mask, partner);
  return (was_read ? sent : T(0)) + (bits >= width && partner > lane ? seed : T(0));
}

template <class T>
__device__ T shfl_backward(unsigned mask, T seed, int source, int width = 32) {
  using detail::threads::kAllLanes;
  const int lane = detail::threads::lane();
  const unsigned present = mask & detail::threads::lanes();
  const int read = lane / width * width + (source & (width - 1));
  if (present == kAllLanes && __all_sync(kAllLanes, __shfl_sync(kAllLanes, read, 0, width) == read)) {
    for (int bit = width / 2; bit > 0; bit /= 2) seed += __shfl_xor_sync(kAllLanes, seed, bit);
    return lane == read ? seed : T(0);
  }
  T sum = 0;
  for (int reader = 0; reader < detail::threads::kWarp; ++reader) {
    if (!detail::threads::has_lane(mask, reader)) continue;
    const T term = __shfl_sync(present, seed, reader);
    if (__shfl_sync(present, read, reader) == lane) sum += term;
  }
  return sum;
}

}  // namespace ad::cuda
