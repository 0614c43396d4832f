// Ways for many threads to add into the same adjoints. None touches memory for a term of zero, so a thread
// that has nothing to add may pass an address outside the array.
#pragma once

#include <cstdint>

#include "ad/cuda/threads.cuh"

namespace ad::detail::threads {

template <class T>
__device__ void add_unless_zero(T* to, T term) {
  if (term != 0) atomicAdd(to, term);
}

// Whether the whole warp is here, and `address` is the same in each group of `width` lanes.
__device__ inline bool agree(std::uintptr_t address, int width) {
  return __activemask() == kAllLanes &&
         __all_sync(kAllLanes, __shfl_sync(kAllLanes, address, 0, width) == address);
}

// Each aligned group of this many lanes differs only in threadIdx.x.
__device__ inline int row_width() {
  return static_cast<int>((blockDim.x | kWarp) & (0U - (blockDim.x | kWarp)));
}

}  // namespace ad::detail::threads

namespace ad::cuda {

// For lanes that mostly have the same address. Any threads may call it.
template <class T>
__device__ void add_warp(T* to, std::type_identity_t<T> term) {
  using namespace detail::threads;
  const int width = row_width();
  if (agree(reinterpret_cast<std::uintptr_t>(to), width)) {
    for (int bit = width / 2; bit > 0; bit /= 2) term += __shfl_xor_sync(kAllLanes, term, bit);
    if ((lane() & (width - 1)) != 0) return;
  }
  add_unless_zero(to, term);
}

// All threads of the block call it, with the same address.
template <class T>
__device__ void add_block(T* to, std::type_identity_t<T> term) {
  using namespace detail::threads;
  __shared__ T of_warps[kWarp];
  const unsigned present = lanes();
  for (int delta = kWarp / 2; delta > 0; delta /= 2) {
    const T other = __shfl_down_sync(present, term, delta);
    if (lane() + delta < kWarp && number() + delta < count()) term += other;
  }
  if (lane() == 0) of_warps[number() / kWarp] = term;
  __syncthreads();
  if (number() == 0) {
    for (int warp = 1; warp * kWarp < count(); ++warp) term += of_warps[warp];
    add_unless_zero(to, term);
  }
  __syncthreads();
}

// Adds the terms to `centre[kFirst]` and the elements after it. Where the lanes have consecutive centres,
// each gathers the terms for its own. With kOwned no other thread has the same centre, and nothing else adds
// to the array, so that only the lanes near the ends of a warp need an atomic.
template <int kFirst, bool kOwned, class T, class... Terms>
__device__ void add_stencil(T* centre, Terms... given) {
  using namespace detail::threads;
  constexpr int kCount = sizeof...(Terms);
  const T terms[] = {static_cast<T>(given)...};
  const int width = row_width();
  const int position = lane() & (width - 1);
  if (!agree(reinterpret_cast<std::uintptr_t>(centre) - position * sizeof(T), width)) {
    for (int i = 0; i < kCount; ++i) add_unless_zero(centre + kFirst + i, terms[i]);
    return;
  }
  const auto is_here = [&](int other) { return other >= 0 && other < width; };
  T sum = 0;
  for (int i = 0; i < kCount; ++i) {
    const int offset = kFirst + i;
    const T term = offset == 0 ? terms[i] : __shfl_sync(kAllLanes, terms[i], position - offset, width);
    if (is_here(position - offset)) sum += term;
    if (!is_here(position + offset)) add_unless_zero(centre + offset, terms[i]);
  }
  if (kOwned && is_here(position - kFirst) && is_here(position - (kFirst + kCount - 1))) {
    if (sum != 0) *centre += sum;
  } else {
    add_unless_zero(centre, sum);
  }
}

// Returns the adjoint and leaves zero. The test makes the store wait for the load: one that overtakes it
// makes a kernel three times slower.
template <class T>
__device__ T take(T& adjoint) {
  using Word = std::conditional_t<sizeof(T) % 4 == 0, unsigned, unsigned char>;
  const T value = adjoint;
  Word words[sizeof(T) / sizeof(Word)];
  memcpy(words, &value, sizeof(T));
  Word bits = 0;
  for (const Word word : words) bits |= word;
  if (bits != 0) adjoint = zero<T>();
  return value;
}

// The same where several threads stored to the element. The first gets it all.
template <class T>
__device__ T take_once(T* adjoint) {
  using Bits = std::conditional_t<sizeof(T) == 2, unsigned short,
                                  std::conditional_t<sizeof(T) == 4, unsigned, unsigned long long>>;
  Bits* bits = reinterpret_cast<Bits*>(adjoint);
  Bits seen = 0;
  if constexpr (sizeof(T) == 2) {
    for (Bits old = 0; (old = atomicCAS(bits, seen, Bits{0})) != seen;) seen = old;
  } else {
    seen = atomicExch(bits, Bits{0});
  }
  T value;
  memcpy(static_cast<void*>(&value), &seen, sizeof(T));
  return value;
}

}  // namespace ad::cuda
