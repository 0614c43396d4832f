// Moves runs of elements between memory and float32 registers, and prepares tensors for that.
#pragma once

#include <ad/ad.h>
#include <cuda_bf16.h>
#include <cuda_runtime.h>

#include <cstdint>

#include <type_traits>

namespace fused {

inline constexpr int kWarp = 32;

template <class T, int N>
struct alignas(N * sizeof(T) < 16 ? N * sizeof(T) : 16) Pack {
  __device__ float operator[](int i) const { return static_cast<float>(items[i]); }

  T items[N];
};

template <class T, int N>
__device__ Pack<T, N> rounded(const float (&values)[N]) {
  Pack<T, N> pack;
  if constexpr (std::is_same_v<T, __nv_bfloat16> && N % 2 == 0) {
    // One instruction rounds two.
#pragma unroll
    for (int i = 0; i < N; i += 2) {
      reinterpret_cast<__nv_bfloat162&>(pack.items[i]) = __floats2bfloat162_rn(values[i], values[i + 1]);
    }
  } else {
#pragma unroll
    for (int i = 0; i < N; ++i) pack.items[i] = static_cast<T>(values[i]);
  }

  return pack;
}

__device__ inline float sum_over_warp(float value) {
#pragma unroll
  for (int distance = kWarp / 2; distance > 0; distance /= 2) value += __shfl_xor_sync(~0U, value, distance);
  return value;
}

__device__ inline float max_over_warp(float value) {
#pragma unroll
  for (int distance = kWarp / 2; distance > 0; distance /= 2) {
    value = fmaxf(value, __shfl_xor_sync(~0U, value, distance));
  }
  return value;
}

inline bool has_kernel_type(const ad::Tensor& x) {
  return x.device() == ad::kCuda && x.numel() > 0 &&
         (x.dtype() == ad::kBFloat16 || x.dtype() == ad::kFloat32);
}

inline bool matches(const ad::Tensor& x, const ad::Shape& shape, const ad::TensorOptions& options) {
  return x.defined() && x.shape() == shape && x.dtype() == options.dtype && x.device() == options.device;
}

// Contiguous, and aligned for packs.
inline ad::Tensor packed(const ad::Tensor& x) {
  return x.is_contiguous() && reinterpret_cast<std::uintptr_t>(x.raw_data()) % 16 == 0 ? x : clone(x);
}

}  // namespace fused
