// Small products in one launch. A block owns a 16 x 16 tile of the result, and cuts the sums into 16 slices,
// so that even a result of a few tiles keeps many threads busy.
#include "cuda/element.cuh"
#include "cuda/launch.cuh"
#include "cuda/product.h"

namespace ad::detail::cuda {
namespace {

constexpr int kTile = 16;
constexpr int kSlices = kBlock / kTile;
constexpr int kDepth = kBlock;  // of the terms that are in shared memory at a time
constexpr int kPatch = 4;       // a thread sums kPatch x kPatch results over one slice

// Padded, to spread a column over the banks.
using Panel = float[kDepth][kTile + kPatch];

// A tile's rows of `a`, or its columns of `b`: "lines" that run along the sum.
template <class T>
class Lines {
 public:
  __device__ Lines(const MatrixBatch& matrix, bool dense_along_sum, int64_t batch, int first, int64_t total)
      : dense_along_sum_(dense_along_sum),
        count_(min(int64_t{kTile}, total - first)),
        line_stride_(dense_along_sum ? matrix.leading : 1),
        term_stride_(dense_along_sum ? 1 : matrix.leading),
        data_(static_cast<const T*>(matrix.data) + batch * matrix.batch_stride + first * line_stride_) {}

  __device__ void fetch(int first_term, int terms) {
#pragma unroll
    for (int i = 0; i < kTile; ++i) {
      const bool inside = line(i) < count_ && first_term + term(i) < terms;
      fetched_[i] = inside ? data_[line(i) * line_stride_ + (first_term + term(i)) * term_stride_] : T{};
    }
  }

  __device__ void publish(Panel& panel) const {
#pragma unroll
    for (int i = 0; i < kTile; ++i) panel[term(i)][line(i)] = static_cast<float>(fetched_[i]);
  }

 private:
  // Neighbouring threads fetch neighbouring elements.
  __device__ int line(int i) const { return dense_along_sum_ ? i : threadIdx.x % kTile; }
  __device__ int term(int i) const {
    return dense_along_sum_ ? threadIdx.x : threadIdx.x / kTile + i * kSlices;
  }

  bool dense_along_sum_;
  int count_;
  int64_t line_stride_, term_stride_;
  const T* data_;
  T fetched_[kTile];
};

template <class T>
__global__ void __launch_bounds__(kBlock) small_product(Predecessor predecessor, const ProductCall call,
                                                        Divisor32 column_tiles, Divisor32 row_tiles) {
  predecessor.wait();
  __shared__ alignas(16) Panel a_panel, b_panel;
  std::uint32_t batch = blockIdx.x;
  const int first_column = column_tiles.peel(batch) * kTile;
  const int first_row = row_tiles.peel(batch) * kTile;
  const int terms = call.k;
  Lines<T> a(call.a, !call.a.column_major, batch, first_row, call.m);
  Lines<T> b(call.b, call.b.column_major, batch, first_column, call.n);

  const int slice = threadIdx.x / kTile;
  const int patch_row = threadIdx.x % kTile / kPatch * kPatch;
  const int patch_column = threadIdx.x % kPatch * kPatch;
  Pack<float, kPatch> sums[kPatch] = {};
  a.fetch(0, terms);
  b.fetch(0, terms);
  for (int first = 0; first < terms; first += kDepth) {
    a.publish(a_panel);
    b.publish(b_panel);
    __syncthreads();
    if (first + kDepth < terms) {
      a.fetch(first + kDepth, terms);
      b.fetch(first + kDepth, terms);
    }
#pragma unroll 4
    for (int term = slice; term < min(kDepth, terms - first); term += kSlices) {
      const auto rows = load<kPatch, float>(a_panel[term], patch_row);
      const auto columns = load<kPatch, float>(b_panel[term], patch_column);
#pragma unroll
      for (int i = 0; i < kPatch * kPatch; ++i)
        sums[i / kPatch][i % kPatch] += rows[i / kPatch] * columns[i % kPatch];
    }
    __syncthreads();
  }

#pragma unroll
  for (int i = 0; i < kPatch; ++i)
    store<float>(a_panel[slice * kTile + patch_row + i], patch_column, sums[i]);
  __syncthreads();
  const int row = threadIdx.x / kTile;
  const int column = threadIdx.x % kTile;
  if (first_row + row >= call.m || first_column + column >= call.n) return;
  Pack<float, 1> total{};
#pragma unroll
  for (int i = 0; i < kSlices; ++i) total[0] += a_panel[i * kTile + row][column];
  if (call.bias != nullptr) total[0] += load<1, T>(call.bias, first_column + column)[0];
  store<T>(call.out, (batch * call.m + first_row + row) * call.n + first_column + column, total);
}

}  // namespace

bool try_small_product(const ProductCall& call) {
  constexpr int64_t kMaxTerms = 4 * kDepth;
  constexpr int64_t kMaxPanelsPerMultiprocessor = 8;
  const int64_t column_tiles = ceil_div(call.n, kTile);
  const int64_t row_tiles = ceil_div(call.m, kTile);
  const int64_t blocks = call.batch * row_tiles * column_tiles;
  if (call.dtype == kFloat64 || call.k > kMaxTerms ||
      blocks * ceil_div(call.k, kDepth) > kMaxPanelsPerMultiprocessor * context().multiprocessors) {
    return false;
  }
  const auto kernel = call.dtype == kFloat32   ? small_product<float>
                      : call.dtype == kFloat16 ? small_product<__half>
                                               : small_product<__nv_bfloat16>;
  launch("matmul", kernel, blocks, kBlock, call, Divisor32(column_tiles), Divisor32(row_tiles));
  return true;
}

}  // namespace ad::detail::cuda
