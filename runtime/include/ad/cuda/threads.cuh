// What a backward kernel needs to know about its launch, and how it sets up its block's memory.
#pragma once

#include <cuda_runtime.h>

#include <cstddef>
#include <cstdio>
#include <cstring>
#include <string>
#include <type_traits>

#include "ad/error.h"

namespace ad::detail::threads {

inline constexpr int kWarp = 32;
inline constexpr unsigned kAllLanes = 0xffffffffU;

__device__ inline int count() {
  return static_cast<int>(blockDim.x * blockDim.y * blockDim.z);
}

__device__ inline int number() {
  return static_cast<int>(threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z));
}

__device__ inline int lane() {
  return number() % kWarp;
}

// The last warp of a block may be short.
__device__ inline unsigned lanes() {
  const int present = count() - number() / kWarp * kWarp;
  return present >= kWarp ? kAllLanes : (1U << present) - 1;
}

__host__ __device__ constexpr std::size_t padded(std::size_t bytes) {
  return (bytes + 15) / 16 * 16;
}

__host__ __device__ inline void fail(const char* kernel, const char* cause) {
#ifdef __CUDA_ARCH__
  printf("%s: %s\n", kernel, cause);
  __trap();
#else
  throw Error(std::string(kernel) + ": " + cause);
#endif
}

__device__ inline void clear(void* memory, std::size_t bytes) {
  for (std::size_t i = number(); i < bytes / 4; i += count()) static_cast<unsigned*>(memory)[i] = 0;
  if (bytes % 4 != 0 && number() == 0) memset(static_cast<char*>(memory) + bytes / 4 * 4, 0, bytes % 4);
}

}  // namespace ad::detail::threads

namespace ad::cuda {

// A thread owns an element only if the kernel tells all threads apart. These throw ad::Error on the host, and
// print the cause and trap on the device.
template <int kOfGrid, int kOfBlock>
__host__ __device__ void require_dimensions(const char* kernel, dim3 grid, dim3 block) {
  const auto fits = [](dim3 extent, int named) {
    return (named > 0 || extent.x == 1) && (named > 1 || extent.y == 1) && (named > 2 || extent.z == 1);
  };
  if (!fits(grid, kOfGrid) || !fits(block, kOfBlock))
    detail::threads::fail(kernel, "the launch has a dimension whose index the forward kernel never reads");
}

template <class... Others>
__host__ __device__ void require_distinct(const char* kernel, const void* first, const Others*... others) {
  if (first != nullptr && ((first == others) || ...))
    detail::threads::fail(kernel, "two pointers to which it or the forward kernel writes are equal");
}

// All threads of the block call these two, and then meet at a barrier.
template <class T>
__device__ void clear_shared(T& adjoint) {
  detail::threads::clear(&adjoint, sizeof(T));
}

// The adjoint of `bytes` of dynamic shared memory lies behind them. See `doubled`.
template <class T>
__device__ T* shared_adjoint(T* memory, std::size_t bytes) {
  char* behind = reinterpret_cast<char*>(memory) + detail::threads::padded(bytes);
  detail::threads::clear(behind, detail::threads::padded(bytes));
  return reinterpret_cast<T*>(behind);
}

// `to = from`, for arrays too.
template <class T>
__device__ void assign(T& to, const T& from) {
  if constexpr (std::is_array_v<T>) {
    for (std::size_t i = 0; i < std::extent_v<T>; ++i) assign(to[i], from[i]);
  } else {
    to = from;
  }
}

// Zero, whatever the type's constructors and initialisers say.
template <class T>
__device__ T zero() {
  struct Bytes {
    unsigned char all[sizeof(T)];
  };
  if constexpr (std::is_trivially_copyable_v<T>) {
    return __builtin_bit_cast(T, Bytes{});
  } else {
    T value;  // __half2 and its like
    memset(static_cast<void*>(&value), 0, sizeof(T));
    return value;
  }
}

}  // namespace ad::cuda
