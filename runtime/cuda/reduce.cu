// Reductions, in a fixed order. Where there are too few results to fill the device, a first launch reduces
// parts of each run and a second reduces those.
#include "cuda/cuda_backend.h"
#include "cuda/team.cuh"

namespace ad::detail::cuda {
namespace {

constexpr int kBlocksPerMultiprocessor = 4;

template <class W>
struct Sum {
  using State = W;

  __device__ State identity() const { return 0; }
  __device__ State lift(W value, int64_t) const { return value; }
  __device__ State operator()(State a, State b) const { return a + b; }
  __device__ void finish(const ReduceCall& call, int64_t offset, State sum) const {
    if constexpr (std::is_integral_v<W>) {
      static_cast<W*>(call.out.data)[offset] = sum;
    } else {
      store_any(call.output_dtype, call.out, offset, sum * call.scale);
    }
  }
};

template <class W>
struct Extreme {
  struct State {
    W value;
    int64_t position;  // negative for no element
  };

  __device__ State identity() const { return {0, -1}; }
  __device__ State lift(W value, int64_t position) const { return {value, position}; }
  __device__ State operator()(const State& a, const State& b) const {
    if (a.position < 0) return b;
    if (b.position < 0) return a;
    const bool a_is_nan = a.value != a.value;
    const bool b_is_nan = b.value != b.value;
    if (a_is_nan != b_is_nan) return a_is_nan ? a : b;
    if (a_is_nan || a.value == b.value) return a.position < b.position ? a : b;
    return (a.value > b.value) == largest ? a : b;
  }
  __device__ void finish(const ReduceCall& call, int64_t offset, const State& best) const {
    if (call.reducer == Reducer::kArgMax || call.reducer == Reducer::kArgMin) {
      static_cast<int64_t*>(call.out.data)[offset] = best.position;
    } else {
      store_any(call.dtype, call.out, offset, best.value);
    }
  }

  bool largest;
};

// Run `outer` is cut into `parts`. With more than one, their states go to `states`, [outer, parts, inner].
struct Split {
  int64_t parts, part_length;
  Divisor by_parts;
  void* states;
};

template <class R>
__device__ void emit(const R& reducer, const ReduceCall& call, const Split& split, int64_t offset,
                     const typename R::State& state) {
  if (split.parts == 1) {
    reducer.finish(call, offset, state);
  } else {
    static_cast<typename R::State*>(split.states)[offset] = state;
  }
}

template <class R, class T>
__global__ void __launch_bounds__(kMaxTeam)
    reduce_rows(Predecessor predecessor, R reducer, const ReduceCall call, const Split split, bool packed) {
  predecessor.wait();
  int64_t outer = team_number();
  if (outer >= call.outer * split.parts) return;
  const int64_t first = split.by_parts.peel(outer) * split.part_length;
  const int64_t start = outer * call.length + first;
  auto state = reducer.identity();
  const Row<T> row(start, min(split.part_length, call.length - first), packed);
  row.read(static_cast<const T*>(call.in) + start, [&]<int N>(const Pack<Wide<T>, N>& x, int64_t column) {
    auto local = reducer.lift(x[0], first + column);
#pragma unroll
    for (int i = 1; i < N; ++i) local = reducer(local, reducer.lift(x[i], first + column + i));
    state = reducer(state, local);
  });
  state = combine_team(state, reducer);
  if (threadIdx.x == 0) emit(reducer, call, split, team_number(), state);
}

// threadIdx.x picks a pack of N columns, and threadIdx.y some of the rows.
template <class R, class T, int N>
__global__ void __launch_bounds__(kBlock, kBlocksPerMultiprocessor)
    reduce_columns(Predecessor predecessor, R reducer, const ReduceCall call, const Split split,
                   Divisor by_tiles) {
  predecessor.wait();
  using State = typename R::State;
  constexpr int kAhead = 8;
  int64_t outer = blockIdx.x;
  const int64_t tile_start = by_tiles.peel(outer) * blockDim.x * N;
  const int64_t out_row = outer;
  const int64_t first = split.by_parts.peel(outer) * split.part_length;
  const int64_t column = tile_start + threadIdx.x * N;
  const int64_t end = column < call.inner ? min(first + split.part_length, call.length) : 0;

  State states[N];
#pragma unroll
  for (State& state : states) state = reducer.identity();
#pragma unroll 1
  for (int64_t row = first + threadIdx.y; row < end; row += kAhead * blockDim.y) {
    Raw<T, N> packs[kAhead];
#pragma unroll
    for (int j = 0; j < kAhead; ++j) {
      const int64_t at = row + j * blockDim.y;
      if (at < end) packs[j] = Raw<T, N>::at(call.in, (outer * call.length + at) * call.inner + column);
    }
#pragma unroll
    for (int j = 0; j < kAhead; ++j) {
      const int64_t at = row + j * blockDim.y;
      if (at >= end) continue;
      const auto x = packs[j].unpack();
#pragma unroll
      for (int i = 0; i < N; ++i) states[i] = reducer(states[i], reducer.lift(x[i], at));
    }
  }

  __shared__ State shared[kBlock * N];
  const int tile_width = blockDim.x * N;
  const int thread = threadIdx.y * blockDim.x + threadIdx.x;
#pragma unroll
  for (int i = 0; i < N; ++i) shared[thread * N + i] = states[i];
  __syncthreads();
  for (int i = thread; i < tile_width && tile_start + i < call.inner; i += blockDim.x * blockDim.y) {
    State state = shared[i];
    for (unsigned y = 1; y < blockDim.y; ++y) state = reducer(state, shared[y * tile_width + i]);
    emit(reducer, call, split, out_row * call.inner + tile_start + i, state);
  }
}

// The second launch of a maximum or minimum, whose states are not numbers.
template <class R>
__global__ void __launch_bounds__(kMaxTeam)
    reduce_states(Predecessor predecessor, R reducer, const ReduceCall call, const Split split) {
  predecessor.wait();
  const int64_t number = team_number();
  if (number >= call.outer * call.inner) return;
  const auto* states = static_cast<const typename R::State*>(split.states) +
                       number / call.inner * split.parts * call.inner + number % call.inner;
  auto state = reducer.identity();
  for (int64_t part = threadIdx.x; part < split.parts; part += blockDim.x) {
    state = reducer(state, states[part * call.inner]);
  }
  state = combine_team(state, reducer);
  if (threadIdx.x == 0) reducer.finish(call, number, state);
}

// Enough parts to fill the device with `blocks` blocks for each, none shorter than `least_length`.
Split split_runs(int64_t length, int64_t blocks, int64_t least_length) {
  const int64_t wanted = int64_t{context().multiprocessors} * kBlocksPerMultiprocessor / blocks;
  const int64_t part_length = ceil_div(length, std::max<int64_t>(1, std::min(wanted, length / least_length)));
  const int64_t parts = ceil_div(length, part_length);
  return {parts, part_length, Divisor(parts), nullptr};
}

template <class T, class R>
void reduce_with(const R& reducer, const ReduceCall& call, bool may_split = true) {
  constexpr bool kIsSum = std::is_same_v<R, Sum<Wide<T>>>;
  constexpr int kPack = kIsSum ? kPackSize<T> : 1;
  // Below these sizes, one launch that leaves most of the device idle is sooner done than two.
  const int64_t elements = call.outer * call.length * call.inner;
  const bool small = elements <= (call.length <= 1024 ? 1 << 21 : 1 << 16) || !may_split;

  const bool packed = aligned(call.in) && call.inner % kPack == 0;
  const int64_t packs = packed ? call.inner / kPack : call.inner;
  const int64_t lanes = std::bit_ceil<std::uint64_t>(std::min<int64_t>(packs, small ? 4 : kWarp));
  const int64_t depth =
      std::min<int64_t>(kBlock / lanes, std::bit_ceil<std::uint64_t>(ceil_div(call.length, 4)));
  const int64_t width = std::min<int64_t>(kBlock / depth, std::bit_ceil<std::uint64_t>(packs));
  const int64_t tiles = ceil_div(packs, width);

  const int64_t least_length = small ? call.length : call.inner == 1 ? 4 * kBlock * kPack : 8 * depth;
  Split split = split_runs(call.length, call.outer * tiles, least_length);
  const Scratch states(split.parts == 1 ? 0
                                        : call.outer * split.parts * call.inner * sizeof(typename R::State));
  split.states = states.data();
  if (call.inner == 1) {
    launch_teams("reduce", reduce_rows<R, T>, call.outer * split.parts,
                 ceil_div(split.part_length, kPackSize<T>), reducer, call, split, aligned(call.in));
  } else {
    launch("reduce", packed ? reduce_columns<R, T, kPack> : reduce_columns<R, T, 1>,
           call.outer * split.parts * tiles, dim3(width, depth), reducer, call, split, Divisor(tiles));
  }
  if (split.parts == 1) return;

  if constexpr (kIsSum) {
    ReduceCall second = call;
    second.length = split.parts;
    second.in = split.states;
    reduce_with<Wide<T>>(reducer, second, false);
  } else {
    launch_teams("reduce", reduce_states<R>, call.outer * call.inner, split.parts, reducer, call, split);
  }
}

}  // namespace

void CudaBackend::reduce(const ReduceCall& call) {
  const auto run = [&]<class T>(T) {
    if (call.reducer == Reducer::kSum) return reduce_with<T>(Sum<Wide<T>>{}, call);
    reduce_with<T>(Extreme<Wide<T>>{call.reducer == Reducer::kMax || call.reducer == Reducer::kArgMax}, call);
  };
  if (call.dtype == kInt64) return run(int64_t{});
  visit_real(call.dtype, run);
}

}  // namespace ad::detail::cuda
