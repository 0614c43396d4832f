// Element types on the device: what each computes in, and how they are loaded and stored 16 bytes at a time.
#pragma once

#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include <cstdint>
#include <type_traits>

#include "ad/detail/device_code.cuh"
#include "backend/backend.h"

namespace ad::detail::cuda {

using std::int64_t;

template <class T>
using Wide =
    std::conditional_t<std::is_integral_v<T>, int64_t, std::conditional_t<sizeof(T) == 8, double, float>>;

template <class T>
inline constexpr int kPackSize = 16 / sizeof(T);

template <class T>
inline constexpr T kInfinity = __builtin_huge_val();

// Calls `visit(T{})` with the element type of a floating-point dtype.
template <class Visit>
void visit_real(DType dtype, Visit visit) {
  if (dtype == kFloat16) return visit(__half{});
  if (dtype == kBFloat16) return visit(__nv_bfloat16{});
  if (dtype == kFloat32) return visit(float{});
  return visit(double{});
}

template <class T>
using Math = std::conditional_t<sizeof(T) == 2, ApproximateMath, StandardMath>;

// N neighbouring elements, moved by one instruction.
template <class T, int N>
struct alignas(sizeof(T) * N < 16 ? sizeof(T) * N : 16) Pack {
  __device__ T& operator[](int i) { return items[i]; }
  __device__ const T& operator[](int i) const { return items[i]; }

  T items[N];
};

// A pack as plain words. Unpacking waits for the load, so a kernel that wants several loads in flight holds
// these until it has issued them all.
template <class T, int N>
struct Raw {
  using Word = std::conditional_t<sizeof(T) * N % 4 == 0, std::uint32_t, T>;
  using Words = Pack<Word, sizeof(T) * N / sizeof(Word)>;

  static __device__ __forceinline__ Raw at(const void* array, int64_t offset) {
    return {*reinterpret_cast<const Words*>(static_cast<const T*>(array) + offset)};
  }

  static __device__ __forceinline__ Raw of(const Pack<T, N>& pack) {
    Raw raw;
    memcpy(&raw.words, &pack, sizeof(pack));
    return raw;
  }

  template <class W = Wide<T>>
  __device__ __forceinline__ Pack<W, N> unpack() const {
    Pack<T, N> pack;
    memcpy(&pack, &words, sizeof(pack));
    Pack<W, N> values;
#pragma unroll
    for (int i = 0; i < N; ++i) values[i] = static_cast<W>(pack[i]);
    return values;
  }

  Words words;
};

template <int N, class T>
__device__ __forceinline__ Pack<Wide<T>, N> load(const void* array, int64_t offset) {
  return Raw<T, N>::at(array, offset).unpack();
}

template <class T, class W, int N>
__device__ __forceinline__ void store(void* array, int64_t offset, const Pack<W, N>& values) {
  Pack<T, N> pack;
  if constexpr (sizeof(T) == 2 && N > 1) {
    // One instruction rounds two values.
#pragma unroll
    for (int i = 0; i < N; i += 2) {
      if constexpr (std::is_same_v<T, __half>) {
        reinterpret_cast<__half2&>(pack[i]) = __floats2half2_rn(values[i], values[i + 1]);
      } else {
        reinterpret_cast<__nv_bfloat162&>(pack[i]) = __floats2bfloat162_rn(values[i], values[i + 1]);
      }
    }
  } else {
#pragma unroll
    for (int i = 0; i < N; ++i) pack[i] = static_cast<T>(values[i]);
  }
  using Words = typename Raw<T, N>::Words;
  *reinterpret_cast<Words*>(static_cast<T*>(array) + offset) = Raw<T, N>::of(pack).words;
}

template <class T, class W, int N>
__device__ __forceinline__ void store(const Output& out, int64_t offset, Pack<W, N> values) {
  if (out.addend != nullptr) {
    const auto addend = load<N, T>(out.addend, offset);
#pragma unroll
    for (int i = 0; i < N; ++i) values[i] += addend[i];
  }
  store<T>(out.data, offset, values);
}

// For kernels that are not worth compiling once for each dtype.
template <class W>
__device__ W load_any(DType dtype, const void* array, int64_t offset) {
  switch (dtype) {
    case kBool:
      return static_cast<const bool*>(array)[offset];
    case kInt32:
      return static_cast<const std::int32_t*>(array)[offset];
    case kInt64:
      return static_cast<const int64_t*>(array)[offset];
    case kFloat16:
      return __half2float(static_cast<const __half*>(array)[offset]);
    case kBFloat16:
      return __bfloat162float(static_cast<const __nv_bfloat16*>(array)[offset]);
    case kFloat32:
      return static_cast<const float*>(array)[offset];
    default:
      return static_cast<const double*>(array)[offset];
  }
}

template <class W>
__device__ void store_any(DType dtype, const Output& out, int64_t offset, W value) {
  if (out.addend != nullptr) value += load_any<W>(dtype, out.addend, offset);
  const auto put = [&](auto element) { static_cast<decltype(element)*>(out.data)[offset] = element; };
  switch (dtype) {
    case kBool:
      return put(value != 0);
    case kInt32:
      return put(static_cast<std::int32_t>(value));
    case kInt64:
      return put(static_cast<int64_t>(value));
    case kFloat16:
      return put(__float2half(static_cast<float>(value)));
    case kBFloat16:
      return put(__float2bfloat16(static_cast<float>(value)));
    case kFloat32:
      return put(static_cast<float>(value));
    default:
      return put(static_cast<double>(value));
  }
}

}  // namespace ad::detail::cuda
