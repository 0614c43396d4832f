// A copy through tiles of shared memory, so that both its reads and its writes are of neighbouring elements.
#include "cuda/element.cuh"
#include "cuda/launch.cuh"
#include "cuda/map.h"

namespace ad::detail::cuda {
namespace {

constexpr int kTile = 64;
constexpr int kTileRows = kBlock / kWarp;

// The input is dense along `rows`, and the output along `columns`. A block's number has one digit for each
// dimension, which counts tiles along those two.
struct TransposedCopy {
  int rank, row_dim;
  Divisor32 blocks[MapCall::kMaxRank];
  int64_t in_strides[MapCall::kMaxRank], out_strides[MapCall::kMaxRank];
  int64_t rows, columns;
  const void* in;
  void* out;
};

template <class T>
__global__ void __launch_bounds__(kBlock)
    transposed_copy(Predecessor predecessor, const __grid_constant__ TransposedCopy copy) {
  predecessor.wait();
  __shared__ T tile[kTile][kTile + (sizeof(T) < 4 ? 4 / sizeof(T) : 1)];
  const int column_dim = copy.rank - 1;
  const T* in = static_cast<const T*>(copy.in);
  T* out = static_cast<T*>(copy.out);
  int64_t rows = copy.rows;
  int64_t columns = copy.columns;
  std::uint32_t number = blockIdx.x;
  for (int dim = column_dim; dim >= 0; --dim) {
    int64_t start = copy.blocks[dim].peel(number);
    if (dim == column_dim) columns -= start *= kTile;
    if (dim == copy.row_dim) rows -= start *= kTile;
    in += start * copy.in_strides[dim];
    out += start * copy.out_strides[dim];
  }

  const auto for_each_cell = [](auto visit) {
#pragma unroll
    for (int slow = 0; slow < kTile; slow += kTileRows) {
#pragma unroll
      for (int fast = 0; fast < kTile; fast += kWarp) visit(slow + threadIdx.y, fast + threadIdx.x);
    }
  };
  for_each_cell([&](int column, int row) {
    if (row < rows && column < columns) tile[column][row] = in[column * copy.in_strides[column_dim] + row];
  });
  __syncthreads();
  for_each_cell([&](int row, int column) {
    if (row < rows && column < columns)
      out[row * copy.out_strides[copy.row_dim] + column] = tile[column][row];
  });
}

}  // namespace

bool try_transposed_copy(const MapCall& call) {
  constexpr int kLeastSide = 16;
  const int last = call.rank - 1;
  if (call.formula != Formula::kCopy || call.input_dtype != call.output_dtype || call.out.addend != nullptr ||
      call.out_strides[last] != 1 || call.input_strides[0][last] <= 1 || call.sizes[last] < kLeastSide) {
    return false;
  }
  int row_dim = 0;
  while (row_dim < last && call.input_strides[0][row_dim] != 1) ++row_dim;
  if (row_dim == last || call.sizes[row_dim] < kLeastSide) return false;

  TransposedCopy copy{};
  int64_t blocks = 1;
  for (int dim = 0; dim <= last; ++dim) {
    const int64_t count = dim == last || dim == row_dim ? ceil_div(call.sizes[dim], kTile) : call.sizes[dim];
    blocks *= count;
    if (blocks > kMaxInt32) return false;
    copy.blocks[dim] = Divisor32(count);
    copy.in_strides[dim] = call.input_strides[0][dim];
    copy.out_strides[dim] = call.out_strides[dim];
  }
  copy.rank = call.rank;
  copy.row_dim = row_dim;
  copy.rows = call.sizes[row_dim];
  copy.columns = call.sizes[last];
  copy.in = call.inputs[0];
  copy.out = call.out.data;
  const std::size_t size = element_size(call.input_dtype);
  const auto kernel = size == 1   ? transposed_copy<std::uint8_t>
                      : size == 2 ? transposed_copy<std::uint16_t>
                      : size == 4 ? transposed_copy<std::uint32_t>
                                  : transposed_copy<std::uint64_t>;
  launch("copy", kernel, blocks, dim3(kWarp, kTileRows), copy);
  return true;
}

}  // namespace ad::detail::cuda
