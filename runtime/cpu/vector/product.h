// A matrix product for the sizes at which a BLAS spends more on copying and dispatch than on arithmetic.
//
// A block of B is packed into panels that stay in the second-level cache. A strip of A's rows stays in the
// first, and is read where it lies if it is row-major. A tile of the output stays in registers.
#pragma once

#include "cpu/kernels.h"
#include "cpu/vector/lanes.h"

namespace ad::detail::cpu::AD_KERNEL_NAMESPACE {

// Twelve sums, two vectors of B and one of A fit sixteen registers.
inline constexpr int kTileRows = 6;
template <class T>
inline constexpr int kTileColumns = 2 * kLanes<T>;

inline constexpr Index kBlockDepth = 256;
inline constexpr Index kBlockDepthOfLongSum = 64;
inline constexpr Index kBlockBytes = 256 << 10;
// Each panel has a spare row, or all would start in the same sets of a cache.
inline constexpr Index kPanelsBytes = kBlockBytes / kBlockDepth * (kBlockDepth + 1);
inline constexpr Index kStripBytes = kProductWorkspaceBytes - kPanelsBytes;
// Rows of a block are too short for the processor to foresee, so packing asks for them this far ahead.
inline constexpr Index kRowsAhead = 4;

// The address may lie outside any array.
template <class T>
AD_HOST_DEVICE void prefetch(const T* base, Index offset) {
  const std::uintptr_t address = reinterpret_cast<std::uintptr_t>(base) + offset * sizeof(T);
  __builtin_prefetch(reinterpret_cast<const void*>(address));  // NOLINT(performance-no-int-to-ptr)
}

template <class T>
struct Tile {
  const T* a;
  Index a_row_stride, a_column_stride;
  const T* panel;
  Index depth;
  T* out;
  Index out_stride;
  const T* addend;
  Index addend_stride;
};

template <int Rows, class T>
__attribute__((noinline)) void multiply_tile(const Tile<T>& tile) {
  constexpr int kStep = kLanes<T>;
  Vector<T> low[Rows] = {};
  Vector<T> high[Rows] = {};
  const T* a = tile.a;
  const T* panel = tile.panel;
  const Index row_stride = tile.a_row_stride;
  const Index column_stride = tile.a_column_stride;
#pragma GCC unroll 6
  for (int i = 0; i < Rows; ++i) prefetch(tile.out, i * tile.out_stride + 2 * kStep - 1);
#pragma GCC unroll 4
  for (Index p = tile.depth; p > 0; --p) {
    const Vector<T> b_low = load(panel);
    const Vector<T> b_high = load(panel + kStep);
#pragma GCC unroll 6
    for (int i = 0; i < Rows; ++i) {
      low[i] += a[i * row_stride] * b_low;
      high[i] += a[i * row_stride] * b_high;
    }
    a += column_stride;
    panel += 2 * kStep;
  }
  if (const T* addend = tile.addend) {
#pragma GCC unroll 6
    for (int i = 0; i < Rows; ++i) {
      low[i] += load(addend + i * tile.addend_stride);
      high[i] += load(addend + i * tile.addend_stride + kStep);
    }
  }
  T* out = tile.out;
  const Index out_stride = tile.out_stride;
#pragma GCC unroll 6
  for (int i = 0; i < Rows; ++i) {
    store(out + i * out_stride, low[i]);
    store(out + i * out_stride + kStep, high[i]);
  }
}

template <class T>
AD_HOST_DEVICE void multiply_tile(const Tile<T>& tile, Index rows) {
  switch (rows) {
    case 1:
      return multiply_tile<1>(tile);
    case 2:
      return multiply_tile<2>(tile);
    case 3:
      return multiply_tile<3>(tile);
    case 4:
      return multiply_tile<4>(tile);
    case 5:
      return multiply_tile<5>(tile);
    default:
      return multiply_tile<kTileRows>(tile);
  }
}

template <class T>
void multiply_narrow_tile(const Tile<T>& tile, Index rows, Index columns) {
  T full[kTileRows][kTileColumns<T>];
  multiply_tile<T>({tile.a, tile.a_row_stride, tile.a_column_stride, tile.panel, tile.depth, full[0],
                    kTileColumns<T>, nullptr, 0},
                   rows);
  for (Index i = 0; i < rows; ++i) {
    for (Index j = 0; j < columns; ++j) {
      tile.out[i * tile.out_stride + j] =
          tile.addend != nullptr ? full[i][j] + tile.addend[i * tile.addend_stride + j] : full[i][j];
    }
  }
}

// Transposes a square whose rows are 16 bytes long.
template <class T>
AD_HOST_DEVICE void transpose_square(T* to, Index to_stride, const T* from, Index from_stride) {
  const auto r0 = load<16>(from);
  const auto r1 = load<16>(from + from_stride);
  if constexpr (sizeof(T) == 8) {
    store(to, __builtin_shufflevector(r0, r1, 0, 2));
    store(to + to_stride, __builtin_shufflevector(r0, r1, 1, 3));
  } else {
    const auto r2 = load<16>(from + 2 * from_stride);
    const auto r3 = load<16>(from + 3 * from_stride);
    const auto low01 = __builtin_shufflevector(r0, r1, 0, 4, 1, 5);
    const auto high01 = __builtin_shufflevector(r0, r1, 2, 6, 3, 7);
    const auto low23 = __builtin_shufflevector(r2, r3, 0, 4, 1, 5);
    const auto high23 = __builtin_shufflevector(r2, r3, 2, 6, 3, 7);
    store(to, __builtin_shufflevector(low01, low23, 0, 1, 4, 5));
    store(to + to_stride, __builtin_shufflevector(low01, low23, 2, 3, 6, 7));
    store(to + 2 * to_stride, __builtin_shufflevector(high01, high23, 0, 1, 4, 5));
    store(to + 3 * to_stride, __builtin_shufflevector(high01, high23, 2, 3, 6, 7));
  }
}

// Copies b [depth, columns] into panels [depth, kTileColumns], the last one padded with zeros.
template <class T>
void pack_block(T* panels, Strided<T> b, Index depth, Index columns) {
  constexpr int kWidth = kTileColumns<T>;
  constexpr int kSquare = 16 / sizeof(T);
  const Index whole = columns / kWidth * kWidth;
  if (b.column_stride == 1) {
    for (Index p = 0; p < depth; ++p) {
      for (Index j = 0; j < whole; j += kWidth) {
        prefetch(b.at(p, j), kRowsAhead * b.row_stride);
        __builtin_memcpy(panels + j * (depth + 1) + p * kWidth, b.at(p, j), kWidth * sizeof(T));
      }
    }
  } else {
    for (Index j = 0; j < whole; j += kSquare) {
      T* to = panels + j / kWidth * kWidth * (depth + 1) + j % kWidth;
      const T* from = b.at(0, j);
      Index p = 0;
      for (; p + kSquare <= depth; p += kSquare) {
        // Four squares span a line, and each asks for that of another row.
        prefetch(from + p, (2 * kRowsAhead + p / kSquare % kSquare) * b.column_stride);
        transpose_square(to + p * kWidth, kWidth, from + p, b.column_stride);
      }
      for (; p < depth; ++p) {
        for (int i = 0; i < kSquare; ++i) to[p * kWidth + i] = from[i * b.column_stride + p];
      }
    }
  }
  if (whole == columns) return;
  T* last = panels + whole * (depth + 1);
  __builtin_memset(last, 0, depth * kWidth * sizeof(T));
  for (Index p = 0; p < depth; ++p) {
    for (Index j = whole; j < columns; ++j) last[p * kWidth + j - whole] = *b.at(p, j);
  }
}

// Multiplies `rows` of A by a packed block. `tile` is the first.
template <class T>
void multiply_strips(Tile<T> tile, Index rows, Index columns) {
  constexpr int kWidth = kTileColumns<T>;
  // Strips of nearly equal height, since a short one has too few sums to hide their latency.
  for (Index strips = (rows + kTileRows - 1) / kTileRows; strips > 0; --strips) {
    const Index height = (rows + strips - 1) / strips;
    Tile<T> next = tile;
    for (Index j = 0; j < columns; j += kWidth) {
      next.panel = tile.panel + j * (tile.depth + 1);
      next.out = tile.out + j;
      if (tile.addend != nullptr) next.addend = tile.addend + j;
      if (j + kWidth <= columns) {
        multiply_tile(next, height);
      } else {
        multiply_narrow_tile(next, height, columns - j);
      }
    }
    rows -= height;
    tile.a += height * tile.a_row_stride;
    tile.out += height * tile.out_stride;
    if (tile.addend != nullptr) tile.addend += height * tile.addend_stride;
  }
}

template <class T>
void product(const Product<T>& call, void* workspace) {
  constexpr Index kBlockColumns = kBlockBytes / kBlockDepth / sizeof(T);
  constexpr Index kPackedRows = 192 / sizeof(T);
  static_assert(kPackedRows * kBlockDepth * sizeof(T) <= kStripBytes && kPackedRows % kTileRows == 0);
  T* panels = static_cast<T*>(workspace);
  constexpr Index kPanelsSize = kPanelsBytes / sizeof(T);
  T* packed_rows = panels + kPanelsSize;
  const Index deepest = call.k > kLongSum ? kBlockDepthOfLongSum : kBlockDepth;
  const Index blocks = (call.k + deepest - 1) / deepest;
  const Index block_depth = (call.k + blocks - 1) / blocks;
  for (Index j = 0; j < call.n; j += kBlockColumns) {
    const Index columns = lesser(kBlockColumns, call.n - j);
    for (Index p = 0; p < call.k; p += block_depth) {
      const Index depth = lesser(block_depth, call.k - p);
      pack_block<T>(panels, {call.b.at(p, j), call.b.row_stride, call.b.column_stride}, depth, columns);
      const T* addend = p > 0 ? call.out : call.addend;
      const Index addend_stride = p > 0 ? call.out_stride : call.addend_stride;
      const auto tile_at = [&](Index i) -> Tile<T> {
        return {call.a.at(i, p),
                call.a.row_stride,
                call.a.column_stride,
                panels,
                depth,
                call.out + i * call.out_stride + j,
                call.out_stride,
                addend != nullptr ? addend + i * addend_stride + j : nullptr,
                addend_stride};
      };
      if (call.a.column_stride == 1) {
        multiply_strips(tile_at(0), call.m, columns);
        continue;
      }
      // The columns of a strip may lie a power of two apart, and would then evict each other.
      for (Index i = 0; i < call.m; i += kPackedRows) {
        const Index rows = lesser(kPackedRows, call.m - i);
        Tile<T> tile = tile_at(i);
        for (Index q = 0; q < depth; ++q) {
          const T* from = tile.a + q * tile.a_column_stride;
          for (Index line = 0; line < kPackedRows; line += 64 / sizeof(T)) {
            prefetch(from, 2 * kRowsAhead * tile.a_column_stride + line);
          }
          if (rows == kPackedRows) {
            __builtin_memcpy(packed_rows + q * kPackedRows, from, kPackedRows * sizeof(T));
          } else {
            __builtin_memcpy(packed_rows + q * kPackedRows, from, rows * sizeof(T));
          }
        }
        tile.a = packed_rows;
        tile.a_row_stride = 1;
        tile.a_column_stride = kPackedRows;
        multiply_strips(tile, rows, columns);
      }
    }
  }
}

}  // namespace ad::detail::cpu::AD_KERNEL_NAMESPACE
