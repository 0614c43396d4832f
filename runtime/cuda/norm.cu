// Layer norm and RMS norm.
#include "cuda/cuda_backend.h"
#include "cuda/team.cuh"

namespace ad::detail::cuda {
namespace {

// The one-pass backward kernel gives each thread a pack of columns, for this many rows at a time.
constexpr int kRowsAtOnce = 4;
constexpr int kMaxOnePassTeam = 512;

template <int N, class T>
__device__ __forceinline__ Pack<Wide<T>, N> load_or(const void* array, int64_t column, Wide<T> absent) {
  if (array != nullptr) return load<N, T>(array, column);
  Pack<Wide<T>, N> values;
#pragma unroll
  for (int i = 0; i < N; ++i) values[i] = absent;
  return values;
}

template <class W>
struct Statistics {
  __device__ W normalize(W x) const { return (x - mean) * reciprocal_deviation; }

  // `d_mean` and `d_spread` are the row's means of `d_normalized` and of `d_normalized * normalize(x)`.
  __device__ W d_x(W x, W d_normalized, W d_mean, W d_spread) const {
    return (d_normalized - d_mean - normalize(x) * d_spread) * reciprocal_deviation;
  }

  W mean, reciprocal_deviation;
};

template <class W>
__device__ Statistics<W>& statistics_of(const NormCall& call, int64_t row) {
  return static_cast<Statistics<W>*>(call.statistics)[row];
}

template <class T, class W, int N>
__device__ __forceinline__ void write_result(const NormCall& call, const Statistics<W>& statistics,
                                             int64_t start, int64_t column, Pack<W, N> x) {
  const auto weight = load_or<N, T>(call.weight, column, 1);
  const auto bias = load_or<N, T>(call.bias, column, 0);
#pragma unroll
  for (int i = 0; i < N; ++i) x[i] = statistics.normalize(x[i]) * weight[i] + bias[i];
  store<T>(call.result, start + column, x);
}

// A warp holds a row of up to kPacks packs for each lane in its registers.
template <class T, int kPacks, class W = Wide<T>>
__global__ void __launch_bounds__(kBlock) norm_held_rows(Predecessor predecessor, const NormCall call) {
  predecessor.wait();
  constexpr int N = kPackSize<T>;
  if (team_number() >= call.rows) return;
  const int64_t start = team_number() * call.width;
  const int width = call.width;
  const auto for_each_pack = [&](auto visit) {
#pragma unroll
    for (int j = 0; j < kPacks; ++j) {
      if (const int column = (j * kWarp + threadIdx.x) * N; column < width) visit(j, column);
    }
  };
  Raw<T, N> packs[kPacks] = {};
  for_each_pack([&](int j, int column) { packs[j] = Raw<T, N>::at(call.x, start + column); });
  const auto mean_of = [&](auto term) {
    W sum = 0;
    for_each_pack([&](int j, int) {
      const auto x = packs[j].unpack();
#pragma unroll
      for (int i = 0; i < N; ++i) sum += term(x[i]);
    });
#pragma unroll
    for (int distance = kWarp / 2; distance > 0; distance /= 2) sum += __shfl_xor_sync(~0U, sum, distance);
    return sum / width;
  };
  const W mean = call.centered ? mean_of([](W x) { return x; }) : 0;
  const W variance = mean_of([&](W x) { return (x - mean) * (x - mean); });
  const Statistics<W> statistics{mean, 1 / std::sqrt(variance + static_cast<W>(call.eps))};
  if (threadIdx.x == 0) statistics_of<W>(call, team_number()) = statistics;
  for_each_pack(
      [&](int j, int column) { write_result<T>(call, statistics, start, column, packs[j].unpack()); });
}

// For rows of any width. The second and third reads of a row come from the cache.
template <class T, class W = Wide<T>>
__global__ void __launch_bounds__(kMaxTeam)
    norm_rows(Predecessor predecessor, const NormCall call, bool packed) {
  predecessor.wait();
  if (team_number() >= call.rows) return;
  const int64_t start = team_number() * call.width;
  const Row<T> row(start, call.width, packed);
  const T* in = static_cast<const T*>(call.x) + start;
  const W width = call.width;

  W mean = 0;
  if (call.centered) {
    row.read(in, [&]<int N>(const Pack<W, N>& x, int64_t) {
#pragma unroll
      for (int i = 0; i < N; ++i) mean += x[i];
    });
    mean = sum_team(mean) / width;
  }
  W squares = 0;
  row.read(in, [&]<int N>(const Pack<W, N>& x, int64_t) {
#pragma unroll
    for (int i = 0; i < N; ++i) squares += (x[i] - mean) * (x[i] - mean);
  });
  const Statistics<W> statistics{mean, 1 / std::sqrt(sum_team(squares) / width + static_cast<W>(call.eps))};
  if (threadIdx.x == 0) statistics_of<W>(call, team_number()) = statistics;

  row.read(in, [&](const auto& x, int64_t column) { write_result<T>(call, statistics, start, column, x); });
}

// Each block's share of the sums over rows, as wide [blocks, width]. Null where not wanted.
struct PartialSums {
  void* d_weight;
  void* d_bias;
};

template <class W, int N>
__device__ __forceinline__ void store_partial_sums(const PartialSums& sums, int64_t offset,
                                                   const Pack<W, N>& d_weight, const Pack<W, N>& d_bias) {
  if (sums.d_weight != nullptr) store<W>(sums.d_weight, offset, d_weight);
  if (sums.d_bias != nullptr) store<W>(sums.d_bias, offset, d_bias);
}

// Reads each array once, for all three adjoints.
template <class T, class W = Wide<T>>
__global__ void __launch_bounds__(kMaxOnePassTeam)
    norm_backward_one_pass(Predecessor predecessor, const NormCall call, PartialSums sums) {
  predecessor.wait();
  constexpr int N = kPackSize<T>;
  const int column = threadIdx.x * N;
  const bool has_column = column < call.width;
  const auto weight = load_or<N, T>(has_column ? call.weight : nullptr, column, 1);
  const W per_column = 1 / static_cast<W>(call.width);
  Pack<W, N> d_weight{}, d_bias{};

  for (int64_t first = blockIdx.x * kRowsAtOnce; first < call.rows; first += gridDim.x * kRowsAtOnce) {
    Raw<T, N> xs[kRowsAtOnce] = {}, d_ys[kRowsAtOnce] = {}, addends[kRowsAtOnce] = {};
    Statistics<W> statistics[kRowsAtOnce] = {};
#pragma unroll
    for (int r = 0; r < kRowsAtOnce; ++r) {
      if (!has_column || first + r >= call.rows) continue;
      const int64_t offset = (first + r) * call.width + column;
      xs[r] = Raw<T, N>::at(call.x, offset);
      d_ys[r] = Raw<T, N>::at(call.d_result, offset);
      if (call.d_x.addend != nullptr) addends[r] = Raw<T, N>::at(call.d_x.addend, offset);
      statistics[r] = statistics_of<W>(call, first + r);
    }

    Pack<W, 2 * kRowsAtOnce> row_sums{};
#pragma unroll
    for (int r = 0; r < kRowsAtOnce; ++r) {
      const auto x = xs[r].unpack();
      const auto d_y = d_ys[r].unpack();
#pragma unroll
      for (int i = 0; i < N; ++i) {
        const W d_scale = d_y[i] * statistics[r].normalize(x[i]);
        d_weight[i] += d_scale;
        d_bias[i] += d_y[i];
        row_sums[2 * r] += d_y[i] * weight[i];
        row_sums[2 * r + 1] += d_scale * weight[i];
      }
    }
    if (call.d_x.data == nullptr) continue;
    row_sums = sum_team(row_sums);

#pragma unroll
    for (int r = 0; r < kRowsAtOnce; ++r) {
      if (!has_column || first + r >= call.rows) continue;
      const auto x = xs[r].unpack();
      const auto d_y = d_ys[r].unpack();
      const W d_mean = call.centered ? row_sums[2 * r] * per_column : 0;
      const W d_spread = row_sums[2 * r + 1] * per_column;
      auto d_x = addends[r].unpack();
#pragma unroll
      for (int i = 0; i < N; ++i) d_x[i] += statistics[r].d_x(x[i], d_y[i] * weight[i], d_mean, d_spread);
      store<T>(call.d_x.data, (first + r) * call.width + column, d_x);
    }
  }
  if (has_column) store_partial_sums(sums, blockIdx.x * call.width + column, d_weight, d_bias);
}

template <class T, class W = Wide<T>>
__global__ void __launch_bounds__(kMaxTeam)
    norm_backward_rows(Predecessor predecessor, const NormCall call, bool packed) {
  predecessor.wait();
  if (team_number() >= call.rows) return;
  const int64_t start = team_number() * call.width;
  const Row<T> row(start, call.width, packed);
  const Statistics<W> statistics = statistics_of<W>(call, team_number());
  const auto load_d_normalized = [&](auto length, int64_t column) {
    auto d = load<length(), T>(call.d_result, start + column);
    const auto weight = load_or<length(), T>(call.weight, column, 1);
#pragma unroll
    for (int i = 0; i < length(); ++i) d[i] *= weight[i];
    return d;
  };

  Pack<W, 2> row_sums{};
  row.sweep([&](auto length, int64_t column) {
    const auto x = load<length(), T>(call.x, start + column);
    const auto d = load_d_normalized(length, column);
#pragma unroll
    for (int i = 0; i < length(); ++i) {
      row_sums[0] += d[i];
      row_sums[1] += d[i] * statistics.normalize(x[i]);
    }
  });
  row_sums = sum_team(row_sums);
  const W d_mean = call.centered ? row_sums[0] / call.width : 0;
  const W d_spread = row_sums[1] / call.width;
  row.sweep([&](auto length, int64_t column) {
    const auto x = load<length(), T>(call.x, start + column);
    auto d = load_d_normalized(length, column);
#pragma unroll
    for (int i = 0; i < length(); ++i) d[i] = statistics.d_x(x[i], d[i], d_mean, d_spread);
    store<T>(call.d_x, start + column, d);
  });
}

template <class T, class W = Wide<T>>
__global__ void __launch_bounds__(kBlock)
    norm_backward_columns(Predecessor predecessor, const NormCall call, PartialSums sums, int64_t parts) {
  predecessor.wait();
  const int64_t number = thread_number();
  if (number >= parts * call.width) return;
  const int64_t column = number % call.width;
  Pack<W, 1> d_weight{}, d_bias{};
#pragma unroll 4
  for (int64_t row = number / call.width; row < call.rows; row += parts) {
    const W d_y = load<1, T>(call.d_result, row * call.width + column)[0];
    d_weight[0] +=
        d_y * statistics_of<W>(call, row).normalize(load<1, T>(call.x, row * call.width + column)[0]);
    d_bias[0] += d_y;
  }
  store_partial_sums(sums, number, d_weight, d_bias);
}

}  // namespace

void CudaBackend::norm(const NormCall& call) {
  visit_real(call.dtype, [&]<class T>(T) {
    const bool packed =
        call.width % kPackSize<T> == 0 && aligned(call.x, call.weight, call.bias, call.result);
    const int64_t packs = ceil_div(call.width, kPackSize<T>);
    if (packed && packs > kWarp / 2 && packs <= 8 * kWarp) {
      launch("norm", packs <= 4 * kWarp ? norm_held_rows<T, 4> : norm_held_rows<T, 8>,
             ceil_div(call.rows, kBlock / kWarp), dim3(kWarp, kBlock / kWarp), call);
    } else {
      launch_teams("norm", norm_rows<T>, call.rows, packs, call, packed);
    }
  });
}

void CudaBackend::norm_backward(const NormCall& call) {
  visit_real(call.dtype, [&]<class T>(T) {
    const int64_t packs = ceil_div(call.width, kPackSize<T>);
    const bool packed = call.width % kPackSize<T> == 0 &&
                        aligned(call.x, call.weight, call.d_result, call.d_x.data, call.d_x.addend);
    const bool one_pass = packed && packs <= kMaxOnePassTeam;
    const int64_t team = ceil_div(packs, kWarp) * kWarp;
    const int64_t multiprocessors = context().multiprocessors;
    const int64_t parts =
        one_pass ? std::min(ceil_div(call.rows, kRowsAtOnce), multiprocessors * (kMaxOnePassTeam / team))
                 : std::min(ceil_div(call.rows, 8), ceil_div(multiprocessors * kMaxTeam, call.width));

    const std::size_t bytes = parts * call.width * sizeof(Wide<T>);
    const Scratch d_weight(call.d_weight.data != nullptr ? bytes : 0);
    const Scratch d_bias(call.d_bias.data != nullptr ? bytes : 0);
    const PartialSums sums{d_weight.data(), d_bias.data()};
    if (one_pass) {
      launch("norm", norm_backward_one_pass<T>, parts, team, call, sums);
    } else {
      if (sums.d_weight != nullptr || sums.d_bias != nullptr) {
        launch_threads("norm", norm_backward_columns<T>, parts * call.width, call, sums, parts);
      }
      if (call.d_x.data != nullptr)
        launch_teams("norm", norm_backward_rows<T>, call.rows, packs, call, packed);
    }

    const auto finish = [&](const void* partial, const Output& out) {
      if (partial == nullptr) return;
      reduce(
          {Reducer::kSum, accumulation_dtype(call.dtype), call.dtype, 1, parts, call.width, partial, out, 1});
    };
    finish(sums.d_weight, call.d_weight);
    finish(sums.d_bias, call.d_bias);
  });
}

}  // namespace ad::detail::cuda
