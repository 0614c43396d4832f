// A team is the threads that share a row: blockDim.x of them, either part of a warp or a whole block.
#pragma once

#include <algorithm>
#include <bit>

#include "cuda/element.cuh"
#include "cuda/launch.cuh"

namespace ad::detail::cuda {

inline constexpr int kMaxTeam = 1024;

// Teams as small as still fill the device, since a small team combines its results soonest.
inline dim3 teams_for(int64_t rows, int64_t packs) {
  const int64_t device_threads = int64_t{context().multiprocessors} * kMaxTeam;
  int64_t team = std::max({std::min<int64_t>(packs / 8, kBlock), std::min<int64_t>(packs, kWarp),
                           std::min(packs, device_threads / rows)});
  team = std::bit_ceil<std::uint64_t>(std::min<int64_t>(team, kMaxTeam));
  return dim3(team, team > kWarp ? 1 : kBlock / team);
}

template <class... Parameters>
void launch_teams(const char* name, void (*kernel)(Predecessor, Parameters...), int64_t rows, int64_t packs,
                  const std::type_identity_t<Parameters>&... arguments) {
  const dim3 threads = teams_for(rows, packs);
  launch(name, kernel, ceil_div(rows, threads.y), threads, arguments...);
}

__device__ inline int64_t team_number() {
  return static_cast<int64_t>(blockIdx.x) * blockDim.y + threadIdx.y;
}

// Gives every thread of the team the same bits, provided that `combine` commutes.
template <class State, class Combine>
__device__ __forceinline__ State combine_team(State state, Combine combine) {
  constexpr int kWords = sizeof(State) / sizeof(int);
  const unsigned lanes = min(blockDim.x, kWarp);
  const unsigned mask = (~0U >> (kWarp - lanes)) << (threadIdx.y * lanes % kWarp);
  for (unsigned distance = lanes / 2; distance > 0; distance /= 2) {
    int words[kWords];
    memcpy(words, &state, sizeof(State));
#pragma unroll
    for (int& word : words) word = __shfl_xor_sync(mask, word, distance);
    State other;
    memcpy(&other, words, sizeof(State));
    state = combine(state, other);
  }
  if (blockDim.x <= kWarp) return state;

  __shared__ State warps[kMaxTeam / kWarp];
  if (threadIdx.x % kWarp == 0) warps[threadIdx.x / kWarp] = state;
  __syncthreads();
  state = warps[0];
  for (unsigned warp = 1; warp < blockDim.x / kWarp; ++warp) state = combine(state, warps[warp]);
  __syncthreads();
  return state;
}

template <class W, int N>
__device__ __forceinline__ Pack<W, N> sum_team(const Pack<W, N>& values) {
  return combine_team(values, [](Pack<W, N> a, const Pack<W, N>& b) {
#pragma unroll
    for (int i = 0; i < N; ++i) a[i] += b[i];
    return a;
  });
}

template <class W>
__device__ __forceinline__ W sum_team(W value) {
  return combine_team(value, [](W a, W b) { return a + b; });
}

// Elements [start, start + width) of arrays of T, shared among a team. If `packed`, the arrays start on
// 16-byte boundaries, and all but the ends of the row is visited in packs, whatever its start and width.
template <class T>
class Row {
 public:
  static constexpr int kPack = kPackSize<T>;

  __device__ Row(int64_t start, int64_t width, bool packed)
      : width_(width),
        head_(packed ? min(width, -start & (kPack - 1)) : width),
        body_((width - head_) & ~int64_t{kPack - 1}) {}

  // Calls `visit(length, column)`, where `length` is a std::integral_constant.
  template <class Visit>
  __device__ __forceinline__ void sweep(Visit visit) const {
    const int64_t tail = head_ + body_;
#pragma unroll 1
    for (int64_t column = head_ + threadIdx.x * kPack; column < tail; column += blockDim.x * kPack) {
      visit(std::integral_constant<int, kPack>{}, column);
    }
    sweep_ends(visit);
  }

  // Calls `visit(values, column)` with the row's elements, which start at `row`, keeping several loads in
  // flight.
  template <class Visit>
  __device__ __forceinline__ void read(const T* row, Visit visit) const {
    constexpr int kAhead = 4;
    const int64_t tail = head_ + body_;
    const int step = blockDim.x * kPack;
#pragma unroll 1
    for (int64_t column = head_ + threadIdx.x * kPack; column < tail; column += kAhead * step) {
      Raw<T, kPack> packs[kAhead];
#pragma unroll
      for (int i = 0; i < kAhead; ++i) {
        if (column + i * step < tail) packs[i] = Raw<T, kPack>::at(row, column + i * step);
      }
#pragma unroll
      for (int i = 0; i < kAhead; ++i) {
        if (column + i * step < tail) visit(packs[i].unpack(), column + i * step);
      }
    }
    sweep_ends([&](auto, int64_t column) { visit(load<1, T>(row, column), column); });
  }

 private:
  template <class Visit>
  __device__ __forceinline__ void sweep_ends(Visit visit) const {
#pragma unroll 1
    for (int64_t i = threadIdx.x; i < width_ - body_; i += blockDim.x) {
      visit(std::integral_constant<int, 1>{}, i < head_ ? i : i + body_);
    }
  }

  int64_t width_, head_, body_;
};

}  // namespace ad::detail::cuda
