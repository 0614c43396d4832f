// Gathering by index, and its adjoint, which sorts the indices so as to add in a fixed order with no atomics.
#include <algorithm>
#include <cub/device/device_radix_sort.cuh>

#include "cuda/cuda_backend.h"
#include "cuda/element.cuh"
#include "cuda/launch.cuh"

namespace ad::detail::cuda {
namespace {

// `call.inner` counts units.
template <class Unit>
__global__ void __launch_bounds__(kBlock)
    gather_units(Predecessor predecessor, const IndexCall call, Divisor by_inner, Divisor by_count,
                 BadIndexSlot bad_index) {
  predecessor.wait();
  const int64_t number = thread_number();
  if (number >= call.outer * call.count * call.inner) return;
  int64_t outer = number;
  const int64_t column = by_inner.peel(outer);
  const int64_t position = by_count.peel(outer);
  const int64_t slot = call.per_element ? number : position;
  const int64_t index = call.indices[slot];
  Unit unit{};
  if (index < 0 || index >= call.size) {
    report_bad_index(bad_index, {call.name, index, slot, call.size});
  } else {
    unit = static_cast<const Unit*>(call.table)[(outer * call.size + index) * call.inner + column];
  }
  static_cast<Unit*>(call.picked)[number] = unit;
}

// A scatter as rows: row positions[i] of picked [outer, count, inner] goes to row keys[i] of table
// [outer, size, inner]. A bad index has the key `size`.
struct Scatter {
  int64_t outer, size, count, inner;
  std::uint64_t* keys;
  int64_t* positions;
  void* table;
  const void* picked;
};

// Sorted rows are cut into tiles, so that no thread adds up a very frequent index alone.
constexpr int kTile = 32;

__global__ void __launch_bounds__(kBlock)
    make_keys(Predecessor predecessor, const IndexCall call, const Scatter scatter, BadIndexSlot bad_index) {
  predecessor.wait();
  const int64_t number = thread_number();
  if (number >= scatter.count) return;
  const int64_t index = call.indices[number];
  int64_t key = index;
  if (index < 0 || index >= call.size) {
    report_bad_index(bad_index, {call.name, index, number, call.size});
    key = scatter.size;
  } else if (call.per_element) {
    key = (number / (call.count * call.inner) * call.size + index) * call.inner + number % call.inner;
  }
  scatter.keys[number] = key;
  scatter.positions[number] = number;
}

// The rows from `first` that have its key, up to the end of its tile.
template <class T, int N>
__device__ Pack<Wide<T>, N> sum_run(const Scatter& scatter, int64_t outer, int64_t first, int64_t column) {
  const int64_t end = min(scatter.count, (first / kTile + 1) * kTile);
  const std::uint64_t key = scatter.keys[first];
  Pack<Wide<T>, N> sum{};
  for (int64_t at = first; at < end && scatter.keys[at] == key; ++at) {
    const auto row =
        load<N, T>(scatter.picked, (outer * scatter.count + scatter.positions[at]) * scatter.inner + column);
#pragma unroll
    for (int i = 0; i < N; ++i) sum[i] += row[i];
  }
  return sum;
}

// Sums the start of each tile that continues a run into `carries`, wide [outer, tiles, inner].
template <class T, int N>
__global__ void __launch_bounds__(kBlock) sum_carries(Predecessor predecessor, const Scatter scatter,
                                                      Divisor by_packs, Divisor by_tiles, void* carries) {
  predecessor.wait();
  int64_t outer = thread_number();
  const int64_t column = by_packs.peel(outer) * N;
  const int64_t first = by_tiles.peel(outer) * kTile;
  if (outer >= scatter.outer || first == 0 || scatter.keys[first] != scatter.keys[first - 1]) return;
  store<Wide<T>>(carries, thread_number() * N, sum_run<T, N>(scatter, outer, first, column));
}

template <class T, int N>
__global__ void __launch_bounds__(kBlock)
    add_runs(Predecessor predecessor, const Scatter scatter, Divisor by_packs, Divisor by_count,
             int64_t tiles, const void* carries) {
  predecessor.wait();
  int64_t outer = thread_number();
  const int64_t column = by_packs.peel(outer) * N;
  const int64_t first = by_count.peel(outer);
  if (outer >= scatter.outer) return;
  const std::uint64_t key = scatter.keys[first];
  if (key == scatter.size || (first > 0 && scatter.keys[first - 1] == key)) return;

  auto sum = sum_run<T, N>(scatter, outer, first, column);
  for (int64_t tile = first / kTile + 1; tile < tiles && scatter.keys[tile * kTile] == key; ++tile) {
    const auto carry = load<N, Wide<T>>(carries, (outer * tiles + tile) * scatter.inner + column);
#pragma unroll
    for (int i = 0; i < N; ++i) sum[i] += carry[i];
  }
  store<T>(Output{scatter.table, scatter.table}, (outer * scatter.size + key) * scatter.inner + column, sum);
}

template <class T, int N>
void add_sorted(const char* name, const Scatter& scatter) {
  const int64_t packs = scatter.inner / N;
  const int64_t tiles = ceil_div(scatter.count, kTile);
  const Scratch carries(tiles > 1 ? scatter.outer * tiles * scatter.inner * sizeof(Wide<T>) : 0);
  if (tiles > 1) {
    launch_threads(name, sum_carries<T, N>, scatter.outer * tiles * packs, scatter, Divisor(packs),
                   Divisor(tiles), carries.data());
  }
  launch_threads(name, add_runs<T, N>, scatter.outer * scatter.count * packs, scatter, Divisor(packs),
                 Divisor(scatter.count), tiles, carries.data());
}

}  // namespace

void CudaBackend::gather(const IndexCall& call) {
  std::size_t unit = element_size(call.dtype);
  IndexCall units = call;
  if (!call.per_element && call.inner * unit % 16 == 0 && aligned(call.table, call.picked)) {
    units.inner = call.inner * unit / 16;
    unit = 16;
  }
  const auto kernel = unit == 16  ? gather_units<uint4>
                      : unit == 8 ? gather_units<std::uint64_t>
                      : unit == 4 ? gather_units<std::uint32_t>
                      : unit == 2 ? gather_units<std::uint16_t>
                                  : gather_units<std::uint8_t>;
  launch_threads(call.name, kernel, units.outer * units.count * units.inner, units, Divisor(units.inner),
                 Divisor(units.count), context().bad_index);
}

void CudaBackend::scatter_add(const IndexCall& call) {
  if (call.outer * call.count * call.inner == 0) return;
  Scatter scatter{call.outer, call.size, call.count, call.inner, nullptr, nullptr, call.table, call.picked};
  if (call.per_element) {
    scatter.size *= call.outer * call.inner;
    scatter.count *= call.outer * call.inner;
    scatter.outer = scatter.inner = 1;
  }
  const Scratch key_space(2 * scatter.count * sizeof(std::uint64_t));
  const Scratch position_space(2 * scatter.count * sizeof(int64_t));
  scatter.keys = key_space.data<std::uint64_t>();
  scatter.positions = position_space.data<int64_t>();
  launch_threads(call.name, make_keys, scatter.count, call, scatter, context().bad_index);

  cub::DoubleBuffer keys(scatter.keys, scatter.keys + scatter.count);
  cub::DoubleBuffer positions(scatter.positions, scatter.positions + scatter.count);
  const int bits = std::bit_width<std::uint64_t>(scatter.size | 1);
  std::size_t bytes = 0;
  const auto sort = [&](void* workspace) {
    check(call.name, cub::DeviceRadixSort::SortPairs(workspace, bytes, keys, positions, scatter.count, 0,
                                                     bits, context().stream));
  };
  sort(nullptr);
  sort(Scratch(std::max<std::size_t>(bytes, 1)).data());
  scatter.keys = keys.Current();
  scatter.positions = positions.Current();

  visit_real(call.dtype, [&]<class T>(T) {
    if (scatter.inner % kPackSize<T> == 0 && aligned(call.table, call.picked)) {
      add_sorted<T, kPackSize<T>>(call.name, scatter);
    } else {
      add_sorted<T, 1>(call.name, scatter);
    }
  });
}

}  // namespace ad::detail::cuda
