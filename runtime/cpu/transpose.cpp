#include "cpu/transpose.h"

#include <algorithm>
#include <cstring>

#include "cpu/parallel.h"

namespace ad::detail::cpu {
namespace {

constexpr std::int64_t kSide = 32;

// -1 if there is none.
int contiguous_dim(const MapCall& call, int input) {
  for (int d = 0; d < call.rank - 1; ++d) {
    if (call.input_strides[input][d] == 1 && call.sizes[d] >= kSide / 2) return d;
  }
  return -1;
}

// Through a buffer, since lines that lie a power of two apart evict each other before they are used up.
template <std::size_t Bytes>
void copy_square(char* to, std::int64_t to_stride, const char* from, std::int64_t from_stride,
                 std::int64_t rows, std::int64_t columns) {
  char square[kSide][kSide][Bytes];
  for (std::int64_t j = 0; j < columns; ++j) {
    if (rows == kSide) {
      std::memcpy(square[j], from + j * from_stride * Bytes, kSide * Bytes);
    } else {
      std::memcpy(square[j], from + j * from_stride * Bytes, rows * Bytes);
    }
  }
  for (std::int64_t i = 0; i < rows; ++i) {
    for (std::int64_t j = 0; j < columns; ++j)
      std::memcpy(to + (i * to_stride + j) * Bytes, square[j][i], Bytes);
  }
}

template <std::size_t Bytes>
void copy_squares(const MapCall& call, int input, char* to, const std::int64_t* strides) {
  const int last = call.rank - 1;
  const int across = contiguous_dim(call, input);
  const std::int64_t* from_strides = call.input_strides[input];
  std::int64_t counts[MapCall::kMaxRank];
  std::int64_t squares = 1;
  for (int d = 0; d <= last; ++d) {
    counts[d] = d == last || d == across ? divide_up(call.sizes[d], kSide) : call.sizes[d];
    squares *= counts[d];
  }
  parallel_each(squares, kSide * kSide, [&](std::int64_t square) {
    std::int64_t position[MapCall::kMaxRank];
    std::int64_t from_offset = 0;
    std::int64_t to_offset = 0;
    for (int d = last; d >= 0; --d) {
      position[d] = square % counts[d] * (d == last || d == across ? kSide : 1);
      square /= counts[d];
      from_offset += position[d] * from_strides[d];
      to_offset += position[d] * strides[d];
    }
    copy_square<Bytes>(to + to_offset * Bytes, strides[across],
                       static_cast<const char*>(call.inputs[input]) + from_offset * Bytes, from_strides[last],
                       std::min(kSide, call.sizes[across] - position[across]),
                       std::min(kSide, call.sizes[last] - position[last]));
  });
}

}  // namespace

bool lies_across(const MapCall& call, int input) {
  const int last = call.rank - 1;
  return call.sizes[last] >= kSide && call.input_strides[input][last] >= kSide / 2 &&
         contiguous_dim(call, input) >= 0;
}

void copy_across(const MapCall& call, int input, std::size_t element_bytes, void* to,
                 const std::int64_t* strides) {
  char* bytes = static_cast<char*>(to);
  switch (element_bytes) {
    case 1:
      return copy_squares<1>(call, input, bytes, strides);
    case 2:
      return copy_squares<2>(call, input, bytes, strides);
    case 4:
      return copy_squares<4>(call, input, bytes, strides);
    default:
      return copy_squares<8>(call, input, bytes, strides);
  }
}

}  // namespace ad::detail::cpu
