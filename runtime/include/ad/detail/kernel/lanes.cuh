// The GPU's side of a kernel: each thread runs the body on N neighbouring elements, in float32.
#pragma once

#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include <cstdint>
#include <type_traits>
#include <utility>

#include "ad/detail/device_code.cuh"
#include "ad/detail/kernel/device_call.h"
#include "ad/detail/kernel/language.h"

namespace ad::detail::kernel {

template <int N>
struct Lanes {
  // The threads of a row: a power of two up to a warp, or whole warps.
  struct Team {
    template <class F>
    AD_KERNEL Lanes reduce(const Lanes& x, float neutral) const {
      constexpr unsigned kWarp = 32;
      const auto combine = [](float a, float b) {
        return F::template apply<StandardMath, float>(a, b, 0, 0, 0);
      };
      float total = x.items[0];
#pragma unroll
      for (int i = 1; i < N; ++i) total = combine(total, x.items[i]);
      if (!has_elements) total = neutral;
      for (unsigned distance = min(size, kWarp) / 2; distance > 0; distance /= 2)
        total = combine(total, __shfl_xor_sync(~0U, total, distance));
      if (size > kWarp) {
        __shared__ float of_warp[kMostRowThreads / kWarp];
        if (threadIdx.x % kWarp == 0) of_warp[threadIdx.x / kWarp] = total;
        __syncthreads();
        const float* own = of_warp + threadIdx.x / size * (size / kWarp);
        total = own[0];
        for (unsigned warp = 1; warp < size / kWarp; ++warp) total = combine(total, own[warp]);
        __syncthreads();
      }
      Lanes result;
#pragma unroll
      for (float& item : result.items) item = total;
      return result;
    }
    AD_KERNEL Lanes sum(const Lanes& x) const { return reduce<formulas::Add>(x, 0); }
    AD_KERNEL Lanes max(const Lanes& x) const { return reduce<formulas::Maximum>(x, -__builtin_huge_valf()); }

    double width;
    unsigned size;
    bool has_elements;
  };

  template <class F>
  static AD_KERNEL Lanes map(const Lanes& a, const Lanes& b, const Lanes& c, double p, double q) {
    Lanes result;
#pragma unroll
    for (int i = 0; i < N; ++i) {
      result.items[i] = F::template apply<StandardMath, float>(a.items[i], b.items[i], c.items[i],
                                                               static_cast<float>(p), static_cast<float>(q));
    }
    return result;
  }

  static AD_KERNEL Lanes rounded(Lanes x, DType dtype) {
#pragma unroll
    for (float& item : x.items) {
      if (dtype == kBFloat16) item = __bfloat162float(__float2bfloat16(item));
      if (dtype == kFloat16) item = __half2float(__float2half(item));
    }
    return x;
  }

  float items[N] = {};
};

// A thread's elements of the box.
template <int N>
struct Place {
  AD_KERNEL explicit Place(const DeviceGrid& grid) {
    std::uint32_t row = blockIdx.x * blockDim.x + threadIdx.x;
    pack = grid.team.peel(row);
    has_elements = pack < grid.packs && row < grid.rows;
    outer[2] = grid.last.peel(row);
    outer[1] = grid.middle.peel(row);
    outer[0] = row;
  }

  AD_KERNEL std::int64_t offset(const DeviceArray& array, int piece) const {
    return outer[0] * array.outer[0] + outer[1] * array.outer[1] + outer[2] * array.outer[2] +
           pack * (array.inner * N) + piece * array.piece;
  }

  // Of the threads that have one element of a broadcast array, only the first stores it.
  AD_KERNEL bool is_first(const DeviceArray& array) const {
    return (array.outer[0] != 0 || outer[0] == 0) && (array.outer[1] != 0 || outer[1] == 0) &&
           (array.outer[2] != 0 || outer[2] == 0) && (array.inner != 0 || pack == 0);
  }

  std::uint32_t outer[kOuterRank], pack;
  bool has_elements;
};

// Elements as they lie in memory. Unpacking waits for the load, so a thread first issues all of its loads.
template <int N>
struct Fetched {
  static AD_KERNEL bool is_single(const DeviceArray& array) { return N == 1 || array.inner == 0; }

  template <class Word, class Element>
  AD_KERNEL void load(const void* data, std::int64_t offset, int at = 0) {
    const Word word = *reinterpret_cast<const Word*>(static_cast<const Element*>(data) + offset);
    memcpy(words + at, &word, sizeof(Word));
  }

  AD_KERNEL void fetch(const DeviceArray& array, std::int64_t offset) {
    if (is_single(array)) {
      words[0] = array.dtype == kFloat32 ? static_cast<const std::uint32_t*>(array.data)[offset]
                 : array.dtype == kBool  ? static_cast<const std::uint8_t*>(array.data)[offset]
                                         : static_cast<const std::uint16_t*>(array.data)[offset];
    } else if constexpr (N > 1) {
      if (array.dtype == kFloat32) {
        load<uint4, float>(array.data, offset);
        load<uint4, float>(array.data, offset + 4, 4);
      } else if (array.dtype == kBool) {
        load<uint2, bool>(array.data, offset);
      } else {
        load<uint4, std::uint16_t>(array.data, offset);
      }
    }
  }

  template <int Count>
  AD_KERNEL void unpack_first(DType dtype, float* items) const {
    if (dtype == kBFloat16) {
#pragma unroll
      for (int i = 0; i < Count; ++i)
        items[i] = __uint_as_float(i % 2 == 0 ? words[i / 2] << 16 : words[i / 2] & 0xffff0000U);
    } else if (dtype == kFloat32) {
#pragma unroll
      for (int i = 0; i < Count; ++i) items[i] = __uint_as_float(words[i]);
    } else if (dtype == kFloat16) {
#pragma unroll
      for (int i = 0; i < Count; ++i) items[i] = __half2float(__ushort_as_half(words[i / 2] >> i % 2 * 16));
    } else {
#pragma unroll
      for (int i = 0; i < Count; ++i) items[i] = (words[i / 4] >> i % 4 * 8 & 0xffU) != 0 ? 1.0F : 0.0F;
    }
  }

  AD_KERNEL Lanes<N> unpack(const DeviceArray& array) const {
    Lanes<N> x;
    if (is_single(array)) {
      unpack_first<1>(array.dtype, x.items);
#pragma unroll
      for (int i = 1; i < N; ++i) x.items[i] = x.items[0];
    } else {
      unpack_first<N>(array.dtype, x.items);
    }
    return x;
  }

  std::uint32_t words[N] = {};
};

template <int N>
AD_KERNEL void store(const DeviceArray& array, std::int64_t offset, Lanes<N> x) {
  if (array.adds) {
    Fetched<N> old;
    old.fetch(array, offset);
    x = x + old.unpack(array);
  }
  if (Fetched<N>::is_single(array)) {
    if (array.dtype == kFloat32) static_cast<float*>(array.data)[offset] = x.items[0];
    if (array.dtype == kFloat16) static_cast<__half*>(array.data)[offset] = x.items[0];
    if (array.dtype == kBFloat16) static_cast<__nv_bfloat16*>(array.data)[offset] = x.items[0];
  } else if constexpr (N > 1) {
    if (array.dtype == kFloat32) {
      auto* to = reinterpret_cast<float4*>(static_cast<float*>(array.data) + offset);
      to[0] = {x.items[0], x.items[1], x.items[2], x.items[3]};
      to[1] = {x.items[4], x.items[5], x.items[6], x.items[7]};
      return;
    }
    const auto put = [&](auto round_two) {
      decltype(round_two(0.0F, 0.0F)) pairs[N / 2];
#pragma unroll
      for (int i = 0; i < N / 2; ++i) pairs[i] = round_two(x.items[2 * i], x.items[2 * i + 1]);
      uint4 words;
      memcpy(&words, pairs, sizeof(words));
      *reinterpret_cast<uint4*>(static_cast<std::uint16_t*>(array.data) + offset) = words;
    };
    if (array.dtype == kBFloat16) {
      put([](float a, float b) { return __floats2bfloat162_rn(a, b); });
    } else {
      put([](float a, float b) { return __floats2half2_rn(a, b); });
    }
  }
}

// Takes one parameter of the body from memory, or to it.
template <int N, class P>
struct Passing {
  using Local = std::remove_cvref_t<P>;
  static constexpr Role kRole = kParameter<P>.role;
  static constexpr int kPieces = kParameter<P>.pieces;

  AD_KERNEL void fetch(const DeviceArray& array, const Place<N>& place) {
    if constexpr (kRole == Role::kInput) {
      if (array.data == nullptr || !place.has_elements) return;
#pragma unroll
      for (int i = 0; i < kPieces; ++i) fetched[i].fetch(array, place.offset(array, i));
    }
  }

  AD_KERNEL void unpack(const DeviceArray& array, const DeviceGrid& grid, const Place<N>& place) {
    if constexpr (kRole == Role::kRow) {
      local = Local({array.number, grid.team_size, place.has_elements});
    } else if constexpr (std::is_enum_v<Local>) {
      local = static_cast<Local>(static_cast<int>(array.number));
    } else if constexpr (kRole == Role::kNumber) {
      local = static_cast<Local>(array.number);
    } else if constexpr (kRole == Role::kInput) {
#pragma unroll
      for (int i = 0; i < kPieces; ++i) {
        pieces_of(local)[i] = fetched[i].unpack(array);
#pragma unroll
        for (float& item : pieces_of(local)[i].items) item *= array.scale;
      }
    }
  }

  AD_KERNEL void finish(const DeviceArray& array, const Place<N>& place) {
    if constexpr (kRole == Role::kOutput) {
      if (array.data == nullptr || !place.has_elements || !place.is_first(array)) return;
#pragma unroll
      for (int i = 0; i < kPieces; ++i) store(array, place.offset(array, i), pieces_of(local)[i]);
    }
  }

  Fetched<N> fetched[kPieces];
  Local local{};
};

template <class Kernel, int N, bool IsBackward>
struct Pass {
  using Signature = std::remove_reference_t<decltype(Kernel::template forward<Lanes<N>>)>;

  template <class... Arguments>
  static AD_KERNEL void run(Arguments&... arguments) {
    Kernel::template forward<Lanes<N>>(arguments...);
  }
};

template <class Kernel, int N>
struct Pass<Kernel, N, true> {
  using Signature = std::remove_reference_t<decltype(Kernel::template backward<Lanes<N>>)>;

  template <class... Arguments>
  static AD_KERNEL void run(Arguments&... arguments) {
    Kernel::template backward<Lanes<N>>(arguments...);
  }
};

template <int N, class Signature>
struct Thread;

template <int N, class... P>
struct Thread<N, void(P...)> {
  static constexpr int kCount = sizeof...(P);
  static constexpr int kMostThreads =
      ((kParameter<P>.role == Role::kRow) || ...) ? kMostRowThreads : kBlockThreads;
  static_assert(kCount <= kMostParameters, "a kernel has at most 40 parameters");

  template <class Body, int... I>
  static AD_KERNEL void run(const DeviceCall<kCount>& call, std::integer_sequence<int, I...> /*indices*/) {
    const Place<N> place(call.grid);
    Locals<Item<I, Passing<N, P>>...> all;
    (item<I>(all).fetch(call.arrays[I], place), ...);
    (item<I>(all).unpack(call.arrays[I], call.grid, place), ...);
    Body::run(item<I>(all).local...);
    (item<I>(all).finish(call.arrays[I], place), ...);
  }
};

template <class Kernel, int N, bool IsBackward,
          class Each = Thread<N, typename Pass<Kernel, N, IsBackward>::Signature>>
__global__ void __launch_bounds__(Each::kMostThreads)
    fused(cuda::Predecessor predecessor, const DeviceCall<Each::kCount> call) {
  predecessor.wait();
  Each::template run<Pass<Kernel, N, IsBackward>>(call, std::make_integer_sequence<int, Each::kCount>());
}

template <class Kernel, bool IsBackward>
const void* entry_of(bool is_packed) {
  return is_packed ? reinterpret_cast<const void*>(fused<Kernel, kPack, IsBackward>)
                   : reinterpret_cast<const void*>(fused<Kernel, 1, IsBackward>);
}

template <class Kernel>
concept HasBackward =
    requires { typename std::type_identity<decltype(Kernel::template backward<Lanes<1>>)>; };

template <class Kernel, class... Rest>
const void* entry(int kernel, int variant) {
  if constexpr (sizeof...(Rest) > 0) {
    if (kernel > 0) return entry<Rest...>(kernel - 1, variant);
  }
  const bool is_packed = (variant & kPackedVariant) != 0;
  if ((variant & kBackwardVariant) == 0) return entry_of<Kernel, false>(is_packed);
  if constexpr (HasBackward<Kernel>) {
    return entry_of<Kernel, true>(is_packed);
  } else {
    return nullptr;
  }
}

}  // namespace ad::detail::kernel
