// Runs kernels on the CPU, so that the values of backward kernels are tested where there is no GPU. It comes
// in front of sources that as_host_code.py has rewritten. Each thread of a block is a fiber that runs until
// it has to wait, so a missing barrier shows, but a missing atomic does not.
#pragma once

// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming): the names are CUDA's
#define __shared__ static
#define __launch_bounds__(...)
#include <cuda_runtime.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <functional>
#include <utility>

inline uint3 threadIdx, blockIdx;
inline dim3 blockDim, gridDim;
inline constexpr int warpSize = 32;

namespace emulator {

void run(dim3 grid, dim3 block, std::size_t shared_bytes, const std::function<void()>& thread);
void* dynamic_shared();
int lane();

// Waits for the lanes of `mask` that have not ended, and returns what each gave. The others give a NaN.
const std::uint64_t* exchange(unsigned mask, std::uint64_t bits);

template <class Kernel>
auto launch(Kernel kernel, dim3 grid, dim3 block, std::size_t shared_bytes = 0,
            cudaStream_t /*stream*/ = nullptr) {
  return [=](auto... arguments) { run(grid, block, shared_bytes, [&] { kernel(arguments...); }); };
}

template <class T>
T read_lane(unsigned mask, T value, int source) {
  std::uint64_t bits = 0;
  std::memcpy(&bits, &value, sizeof(T));
  std::memcpy(static_cast<void*>(&value), exchange(mask, bits) + source, sizeof(T));
  return value;
}

}  // namespace emulator

void __syncthreads();
// The lanes that arrive at a call of it before any other can go on.
unsigned __activemask();
unsigned __ballot_sync(unsigned mask, int predicate);
[[noreturn]] void __trap();

inline void __syncwarp(unsigned mask = ~0U) {
  emulator::exchange(mask, 0);
}

inline int __all_sync(unsigned mask, int predicate) {
  return __ballot_sync(mask, predicate == 0 ? 1 : 0) == 0 ? 1 : 0;
}

template <class T>
T __shfl_sync(unsigned mask, T value, int source, int width = warpSize) {
  return emulator::read_lane(mask, value, emulator::lane() / width * width + (source & (width - 1)));
}

template <class T>
T __shfl_up_sync(unsigned mask, T value, int delta, int width = warpSize) {
  const int lane = emulator::lane();
  return emulator::read_lane(mask, value, lane % width >= delta ? lane - delta : lane);
}

template <class T>
T __shfl_down_sync(unsigned mask, T value, int delta, int width = warpSize) {
  const int lane = emulator::lane();
  return emulator::read_lane(mask, value, lane % width + delta < width ? lane + delta : lane);
}

template <class T>
T __shfl_xor_sync(unsigned mask, T value, int bits, int width = warpSize) {
  const int lane = emulator::lane();
  return emulator::read_lane(mask, value, (lane ^ bits) / width <= lane / width ? lane ^ bits : lane);
}

template <class T>
T atomicAdd(T* to, std::type_identity_t<T> term) {
  return std::exchange(*to, *to + term);
}

template <class T>
T atomicExch(T* to, T value) {
  return std::exchange(*to, value);
}

template <class T>
T atomicCAS(T* to, T expected, T value) {
  return std::exchange(*to, *to == expected ? value : *to);
}

template <class A, class B>
std::common_type_t<A, B> min(A a, B b) {
  return std::min<std::common_type_t<A, B>>(a, b);
}

template <class A, class B>
std::common_type_t<A, B> max(A a, B b) {
  return std::max<std::common_type_t<A, B>>(a, b);
}

inline float rsqrtf(float x) {
  return 1 / std::sqrt(x);
}

inline int __float_as_int(float x) {
  return std::bit_cast<int>(x);
}

inline float __int_as_float(int x) {
  return std::bit_cast<float>(x);
}

// The C library declares these names, but defines none of them.
#define __expf expf
#define __logf logf
#define __sinf sinf
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming)
