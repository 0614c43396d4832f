// Large 16-bit products of awkward sizes. The fast tensor-core kernels need rows of whole 16-byte packs, and
// the others are five to eight times slower, so it pays to multiply copies that are padded with zeros.
#include <algorithm>
#include <optional>
#include <tuple>
#include <utility>

#include "cuda/launch.cuh"
#include "cuda/product.h"

namespace ad::detail::cuda {
namespace {

using Element = std::uint16_t;
using std::int64_t;

constexpr int kPack = 16 / sizeof(Element);

// Matrices as they lie in memory: `lines` runs of `length` neighbouring elements.
struct Stored {
  const void* data;
  int64_t lines, length, leading, batch_stride;
};

Stored dense(const void* data, int64_t lines, int64_t length) {
  return {data, lines, length, length, lines * length};
}

// What `to` has beyond `from` becomes zero. A block copies a stretch of one line.
__global__ void __launch_bounds__(kBlock) copy_lines(Predecessor predecessor, const Stored from,
                                                     const Stored to, Divisor stretches, Divisor lines) {
  predecessor.wait();
  int64_t batch = blockIdx.x;
  const int64_t start = stretches.peel(batch) * blockDim.x * kPack + threadIdx.x;
  const int64_t line = lines.peel(batch);
  const auto* in =
      static_cast<const Element*>(from.data) + batch * from.batch_stride + line * from.leading + start;
  auto* out =
      static_cast<Element*>(const_cast<void*>(to.data)) + batch * to.batch_stride + line * to.leading + start;
  const int readable = line < from.lines ? min(from.length - start, int64_t{kBlock * kPack}) : 0;
  const int writable = min(to.length - start, int64_t{kBlock * kPack});
  Element elements[kPack];
#pragma unroll
  for (int i = 0; i < kPack; ++i) {
    const int at = i * blockDim.x;
    elements[i] = at < readable ? in[at] : 0;
  }
#pragma unroll
  for (int i = 0; i < kPack; ++i) {
    const int at = i * blockDim.x;
    if (at < writable) out[at] = elements[i];
  }
}

void copy(const Stored& from, const Stored& to, int64_t batch) {
  const int64_t threads = std::min<int64_t>(kBlock, ceil_div(to.length, kWarp * kPack) * kWarp);
  const int64_t stretches = ceil_div(to.length, threads * kPack);
  launch("matmul", copy_lines, batch * to.lines * stretches, threads, from, to, Divisor(stretches),
         Divisor(to.lines));
}

// The matrices, aligned and of `padded_shape`: themselves if they are, or else a copy in `space`.
MatrixBatch padded(const MatrixBatch& matrix, int64_t batch, std::pair<int64_t, int64_t> shape,
                   std::pair<int64_t, int64_t> padded_shape, std::optional<Scratch>& space) {
  if (matrix.batch_stride == 0) batch = 1;
  const bool is_aligned =
      aligned(matrix.data) && matrix.leading % kPack == 0 && (batch == 1 || matrix.batch_stride % kPack == 0);
  if (is_aligned && shape == padded_shape) return matrix;
  if (matrix.column_major) {
    std::swap(shape.first, shape.second);
    std::swap(padded_shape.first, padded_shape.second);
  }
  const auto [lines, length] = padded_shape;
  const Stored to = dense(space.emplace(batch * lines * length * sizeof(Element)).data(), lines, length);
  copy({matrix.data, shape.first, shape.second, matrix.leading, matrix.batch_stride}, to, batch);
  return {to.data, matrix.column_major, to.leading, batch == 1 ? 0 : to.batch_stride};
}

int64_t whole_packs(int64_t size) {
  return ceil_div(size, kPack) * kPack;
}

}  // namespace

bool try_padded_product(const ProductCall& call) {
  // Each element must take part in enough multiplications to repay its copy, and the whole the launches.
  constexpr int64_t kLeastSide = 192;
  constexpr double kLeastMultiplications = 1e9;
  const auto [batch, m, n, k] = std::tuple{call.batch, call.m, call.n, call.k};
  if (element_size(call.dtype) != sizeof(Element) || std::min({m, n, k}) < kLeastSide ||
      static_cast<double>(batch * m * n) * k < kLeastMultiplications) {
    return false;
  }

  // Only a size along which some array is dense matters.
  ProductCall wide = call;
  if (call.a.column_major) wide.m = whole_packs(m);
  if (!call.a.column_major || call.b.column_major) wide.k = whole_packs(k);
  wide.n = whole_packs(n);
  std::optional<Scratch> a, b, bias, out;
  wide.a = padded(call.a, batch, {m, k}, {wide.m, wide.k}, a);
  wide.b = padded(call.b, batch, {k, n}, {wide.k, wide.n}, b);
  if (call.bias != nullptr)
    wide.bias = padded({call.bias, false, wide.n, 0}, 1, {1, n}, {1, wide.n}, bias).data;
  if (wide.m == m && wide.n == n) return try_library_product(wide);

  const Stored result = dense(out.emplace(batch * wide.m * wide.n * sizeof(Element)).data(), wide.m, wide.n);
  wide.out = {out->data(), nullptr};
  if (call.out.addend != nullptr) {
    copy(dense(call.out.addend, m, n), result, batch);
    wide.out.addend = result.data;
  }
  if (!try_library_product(wide)) return false;
  copy(result, dense(call.out.data, m, n), batch);
  return true;
}

}  // namespace ad::detail::cuda
