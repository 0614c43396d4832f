// What the runtime passes to a kernel on CUDA.
#pragma once

#include <cstdint>

#include "ad/detail/divisor.h"
#include "ad/dtype.h"

namespace ad::detail::kernel {

inline constexpr int kOuterRank = 3;
inline constexpr int kPack = 8;  // elements for each thread, where the layout allows
inline constexpr int kBlockThreads = 256;
inline constexpr int kMostRowThreads = 512;
inline constexpr int kMostParameters = 40;

// A team of threads has one row of the box. Its first `packs` threads have elements.
struct DeviceGrid {
  cuda::Divisor32 team, middle, last;
  std::uint32_t team_size, packs, rows;
};

// For one parameter of the body. Strides count elements, and are 0 where the array is broadcast.
struct DeviceArray {
  void* data;  // null for an input of zeros, and for an output that is not wanted
  std::int64_t outer[kOuterRank], inner, piece;
  double number;
  float scale;  // of an input
  DType dtype;
  bool adds;  // to what an output holds
};

template <int Count>
struct DeviceCall {
  DeviceGrid grid;
  DeviceArray arrays[Count];
};

}  // namespace ad::detail::kernel
