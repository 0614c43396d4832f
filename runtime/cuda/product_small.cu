// Small products in one launch. A block owns a square tile of the result. The smaller the tile, the more
// slices its sums are cut into, so that even a result of a few tiles keeps many threads busy.
#include "cuda/element.cuh"
#include "cuda/launch.cuh"
#include "cuda/product.h"

namespace ad::detail::cuda {
namespace {

constexpr int kPatch = 4;   // a thread sums kPatch x kPatch results over one slice
constexpr int kShare = 16;  // elements of a panel that one thread fetches
constexpr int kPanelSize = kBlock * kShare;

// kPanelSize / kTile terms of a tile's lines: its rows of `a`, or its columns of `b`.
template <int kTile>
struct Panel {
  static constexpr int kDepth = kPanelSize / kTile;

  // Groups of four lines change places from term to term, to spread one line's terms over the banks.
  __device__ float& at(int term, int line) {
    return items[term * kTile + (line ^ term * kTile / kWarp * kPatch % kTile)];
  }

  alignas(16) float items[kPanelSize];
};

// Carries a thread's share of each panel from global to shared memory, through registers. Neighbouring
// threads read neighbouring elements, so the share runs across lines if the matrix is dense along the sum,
// and otherwise along one line.
template <class T, int kTile>
class Courier {
 public:
  static constexpr int kDepth = Panel<kTile>::kDepth;
  static constexpr int kTermStep = kBlock / kTile;

  __device__ Courier(const MatrixBatch& matrix, bool across, int64_t batch, int first_line, int lines)
      : across_(across),
        line_(across ? threadIdx.x / kDepth * kShare : threadIdx.x % kTile),
        term_(across ? threadIdx.x % kDepth : threadIdx.x / kTile),
        lines_left_(lines - first_line - line_),
        leading_(matrix.leading),
        next_(static_cast<const T*>(matrix.data) + batch * matrix.batch_stride +
              (across ? (first_line + line_) * leading_ + term_ : term_ * leading_ + first_line + line_)) {}

  __device__ void fetch(int terms) {
    const int terms_left = terms - term_;
    const int count = lines_left_ <= 0 || terms_left <= 0 ? 0
                      : across_                           ? lines_left_
                                                          : (terms_left + kTermStep - 1) / kTermStep;
    const int64_t step = across_ ? leading_ : kTermStep * leading_;
    const T* element = next_;
#pragma unroll
    for (int i = 0; i < kShare; ++i, element += step) share_[i] = i < count ? *element : T{};
    next_ += across_ ? kDepth : kDepth * leading_;
  }

  __device__ void deliver(Panel<kTile>& panel) const {
    if (across_) {
#pragma unroll
      for (int i = 0; i < kShare; i += kPatch) {
        store<float>(&panel.at(term_, line_ + i), 0,
                     Pack<float, kPatch>{{share_[i], share_[i + 1], share_[i + 2], share_[i + 3]}});
      }
    } else {
#pragma unroll
      for (int i = 0; i < kShare; ++i) panel.at(term_ + i * kTermStep, line_) = share_[i];
    }
  }

 private:
  bool across_;
  int line_, term_, lines_left_;
  int64_t leading_;
  const T* next_;
  T share_[kShare];
};

template <class T, int kTile>
__global__ void __launch_bounds__(kBlock, 2) small_product(Predecessor predecessor, const ProductCall call,
                                                           Divisor32 column_tiles, Divisor32 row_tiles) {
  constexpr int kDepth = Panel<kTile>::kDepth;
  constexpr int kPatches = kTile / kPatch * (kTile / kPatch);
  constexpr int kSlices = kBlock / kPatches;
  __shared__ Panel<kTile> a_panel, b_panel;
  std::uint32_t batch = blockIdx.x;
  const int first_column = column_tiles.peel(batch) * kTile;
  const int first_row = row_tiles.peel(batch) * kTile;
  Courier<T, kTile> a(call.a, !call.a.column_major, batch, first_row, call.m);
  Courier<T, kTile> b(call.b, call.b.column_major, batch, first_column, call.n);
  const int slice = threadIdx.x / kPatches;
  const int patch_row = threadIdx.x % kPatches / (kTile / kPatch) * kPatch;
  const int patch_column = threadIdx.x % (kTile / kPatch) * kPatch;

  predecessor.wait();
  Pack<float, kPatch> sums[kPatch] = {};
  a.fetch(call.k);
  b.fetch(call.k);
  for (int terms = call.k; terms > 0; terms -= kDepth) {
    a.deliver(a_panel);
    b.deliver(b_panel);
    __syncthreads();
    if (terms > kDepth) {
      a.fetch(terms - kDepth);
      b.fetch(terms - kDepth);
    }
#pragma unroll 4
    for (int term = slice; term < min(kDepth, terms); term += kSlices) {
      const auto rows = load<kPatch, float>(&a_panel.at(term, patch_row), 0);
      const auto columns = load<kPatch, float>(&b_panel.at(term, patch_column), 0);
#pragma unroll
      for (int i = 0; i < kPatch; ++i) {
#pragma unroll
        for (int j = 0; j < kPatch; ++j) sums[i][j] += rows[i] * columns[j];
      }
    }
    __syncthreads();
  }

  // The slices' tiles fill a panel exactly.
#pragma unroll
  for (int i = 0; i < kPatch; ++i)
    store<float>(&a_panel.at(slice * kTile + patch_row + i, patch_column), 0, sums[i]);
  __syncthreads();
  constexpr int kResults = kTile * kTile / kBlock;
  const int column = threadIdx.x % kTile;
  if (first_column + column >= call.n) return;
  const auto row_of = [](int i) { return static_cast<int>(threadIdx.x + i * kBlock) / kTile; };
  const auto offset_of = [&](int i) {
    return (batch * call.m + first_row + row_of(i)) * call.n + first_column + column;
  };
  // All addends are read before the first store, which might alias them and so would make each read wait.
  Pack<float, 1> totals[kResults] = {};
#pragma unroll
  for (int i = 0; i < kResults; ++i) {
    if (call.out.addend != nullptr && first_row + row_of(i) < call.m)
      totals[i] = load<1, T>(call.out.addend, offset_of(i));
  }
  const float bias = call.bias != nullptr ? load<1, T>(call.bias, first_column + column)[0] : 0;
#pragma unroll
  for (int i = 0; i < kResults; ++i) {
    float product = 0;
#pragma unroll
    for (int s = 0; s < kSlices; ++s) product += a_panel.at(s * kTile + row_of(i), column);
    totals[i][0] += product + bias;
    if (first_row + row_of(i) < call.m) store<T>(call.out.data, offset_of(i), totals[i]);
  }
}

// Takes the call if its blocks can all run at once, and each is through in a few microseconds.
template <int kTile>
bool try_tile(const ProductCall& call) {
  constexpr int kMaxMultiplications = 1 << 18;
  const int64_t column_tiles = ceil_div(call.n, kTile);
  const int64_t row_tiles = ceil_div(call.m, kTile);
  const int64_t blocks = call.batch * row_tiles * column_tiles;
  if (blocks > 2 * context().multiprocessors || call.k * kTile * kTile > kMaxMultiplications) return false;
  const auto kernel = call.dtype == kFloat32   ? small_product<float, kTile>
                      : call.dtype == kFloat16 ? small_product<__half, kTile>
                                               : small_product<__nv_bfloat16, kTile>;
  launch("matmul", kernel, blocks, kBlock, call, Divisor32(column_tiles), Divisor32(row_tiles));
  return true;
}

}  // namespace

bool try_small_product(const ProductCall& call) {
  // The library is faster for a larger result with sums too short to slice.
  return call.dtype != kFloat64 && (try_tile<16>(call) || (call.k > kWarp && try_tile<32>(call)));
}

}  // namespace ad::detail::cuda
