// The widest vector of the instruction set that this file is compiled for.
//
// Everything in this folder lives in a namespace named after that set, AD_KERNEL_NAMESPACE, and calls nothing
// inline from outside that is not forced inline. Otherwise the linker could keep an AVX-512 copy for
// everyone.
#pragma once

#include <cstdint>

#include "ad/detail/math/vector_math.h"

namespace ad::detail::cpu::AD_KERNEL_NAMESPACE {

using Index = std::int64_t;
using Math = VectorMath;

#if defined(__AVX512F__)
inline constexpr int kVectorBytes = 64;
#elif defined(__AVX__)
inline constexpr int kVectorBytes = 32;
#else
inline constexpr int kVectorBytes = 16;
#endif

template <class T>
inline constexpr int kLanes = kVectorBytes / sizeof(T);

template <class T, int Bytes>
struct VectorOf {
  using Type [[gnu::vector_size(Bytes)]] = T;
};

template <class T, int Bytes = kVectorBytes>
using Vector = typename VectorOf<T, Bytes>::Type;

template <int Bytes = kVectorBytes, class T>
AD_HOST_DEVICE Vector<T, Bytes> load(const T* from) {
  Vector<T, Bytes> vector;
  __builtin_memcpy(&vector, from, Bytes);
  return vector;
}

template <class T, class V>
AD_HOST_DEVICE void store(T* to, V vector) {
  __builtin_memcpy(to, &vector, sizeof vector);
}

AD_HOST_DEVICE Index lesser(Index a, Index b) {
  return a < b ? a : b;
}

}  // namespace ad::detail::cpu::AD_KERNEL_NAMESPACE
