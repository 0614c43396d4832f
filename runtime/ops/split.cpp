// The operators of slice.h that cut a whole tensor into pieces.
#include <algorithm>
#include <span>

#include "ad/ops/slice.h"
#include "ops/addition.h"
#include "ops/map.h"
#include "ops/operator.h"
#include "ops/range.h"

namespace ad {

using namespace detail;

namespace {

using Ranges = std::vector<Range>;

Ranges sized_ranges(const Shape& shape, const std::vector<std::int64_t>& sizes, int dim) {
  const int d = existing_dim(dim, shape);
  Ranges ranges;
  std::int64_t start = 0;
  for (const std::int64_t size : sizes) {
    if (size < 0 || size > shape[d] - start) {
      fail({"a piece of ", size, " from ", start, " does not fit dimension ", d, " of shape ", shape});
    }
    ranges.push_back({d, start, size});
    start += size;
  }
  if (start != shape[d]) fail({"the sizes add up to ", start, ", not to dimension ", d, " of shape ", shape});
  return ranges;
}

Ranges split_ranges(const Shape& shape, std::int64_t size, int dim) {
  const int d = existing_dim(dim, shape);
  if (size < 0 || (size == 0 && shape[d] > 0)) fail({"the size of a piece must be positive, but is ", size});
  Ranges ranges;
  ranges.reserve(shape[d] == 0 ? 1 : (shape[d] - 1) / size + 1);
  std::int64_t start = 0;
  do {
    ranges.push_back({d, start, std::min(size, shape[d] - start)});
    start += ranges.back().length;
  } while (start < shape[d]);
  return ranges;
}

Ranges chunk_ranges(const Shape& shape, std::int64_t chunks, int dim) {
  const int d = existing_dim(dim, shape);
  if (chunks <= 0) fail({"the number of chunks must be positive, but is ", chunks});
  if (shape[d] == 0) return Ranges(chunks, Range{d, 0, 0});
  return split_ranges(shape, (shape[d] - 1) / chunks + 1, d);
}

Ranges unbind_ranges(const Shape& shape, int dim) {
  const int d = existing_dim(dim, shape);
  Ranges ranges;
  ranges.reserve(shape[d]);
  for (std::int64_t i = 0; i < shape[d]; ++i) ranges.push_back({d, i, 1, 1, true});
  return ranges;
}

std::vector<Tensor> pieces_of(const Tensor& x, const Ranges& ranges) {
  std::vector<Tensor> pieces;
  pieces.reserve(ranges.size());
  for (const Range& range : ranges) pieces.push_back(range.view_of(x));
  return pieces;
}

// The strides of the whole, in the order that a piece has its dimensions.
Shape whole_strides(const Shape& shape, const Range& range, const Tensor& piece) {
  if (!range.drops_dim) return strides_like(shape, piece.shape(), piece.strides());
  return strides_like(shape, inserted(piece.shape(), range.dim, 1), inserted(piece.strides(), range.dim, 1));
}

// Whether the pieces already lie side by side in one storage, just as they would in a new whole. Attention
// leaves the adjoints of a query, key and value that were cut from one tensor like that.
bool are_joined(const Ranges& ranges, std::span<const Tensor> pieces, const Shape& strides) {
  if (pieces.size() != ranges.size()) return false;
  for (std::size_t i = 0; i < ranges.size(); ++i) {
    const Range& range = ranges[i];
    const Tensor& piece = pieces[i];
    if (!piece.defined() || piece.numel() == 0 || !shares_storage(piece, pieces[0])) return false;
    if (storage_offset(piece) != range.start * strides[range.dim]) return false;
    const Shape expected = range.drops_dim ? erased(strides, range.dim) : strides;
    for (int d = 0; d < piece.dim(); ++d) {
      if (piece.size(d) != 1 && piece.stride(d) != expected[d]) return false;
    }
  }
  return true;
}

// `d_pieces` may be shorter than `ranges`: a list of adjoints grows only as far as it is written.
void add_pieces(Tensor& d_x, const Spec& x, const Ranges& ranges, std::span<const Tensor> d_pieces) {
  if (!wants(d_x, x)) return;
  if (d_pieces.size() > ranges.size())
    fail({"d_result has ", d_pieces.size(), " pieces, not ", ranges.size()});
  std::size_t first = ranges.size();
  for (std::size_t i = 0; i < d_pieces.size(); ++i) {
    if (!d_pieces[i].defined()) continue;
    require_spec("a piece of d_result", d_pieces[i], {ranges[i].shape_in(x.shape), x.dtype, x.device});
    first = std::min(first, i);
  }
  if (first == ranges.size()) return;

  const Shape strides = whole_strides(x.shape, ranges[first], d_pieces[first]);
  if (d_x.defined()) {
    make_writable(d_x, x);
    for (std::size_t i = first; i < d_pieces.size(); ++i) {
      if (!d_pieces[i].defined()) continue;
      const Tensor piece = ranges[i].view_of(d_x);
      evaluate_into(piece, {Formula::kAdd, piece, d_pieces[i]});
    }
  } else if (are_joined(ranges, d_pieces, strides)) {
    d_x = make_view(d_pieces[0], x.shape, strides);
  } else {
    Tensor whole = allocate(x, strides);
    for (std::size_t i = 0; i < ranges.size(); ++i) {
      if (i < d_pieces.size() && d_pieces[i].defined()) {
        copy_into(ranges[i].view_of(whole), d_pieces[i]);
      } else {
        fill(ranges[i].view_of(whole), 0);
      }
    }
    d_x = std::move(whole);
  }
}

bool is_zero(std::span<const Tensor> adjoints) {
  return std::none_of(adjoints.begin(), adjoints.end(), [](const Tensor& x) { return x.defined(); });
}

}  // namespace

std::vector<Tensor> split(const Tensor& x, std::int64_t split_size, int dim) {
  Operator record("split", x);
  return record(pieces_of(x, split_ranges(x.shape(), split_size, dim)), split_backward, x, split_size, dim);
}

void split_backward(const Spec& x, std::int64_t split_size, int dim, const std::vector<Tensor>& d_result,
                    Tensor& d_x) {
  const Scope scope(__func__);
  if (!is_zero(d_result)) add_pieces(d_x, x, split_ranges(x.shape, split_size, dim), d_result);
}

std::vector<Tensor> split_with_sizes(const Tensor& x, const std::vector<std::int64_t>& sizes, int dim) {
  Operator record("split_with_sizes", x);
  return record(pieces_of(x, sized_ranges(x.shape(), sizes, dim)), split_with_sizes_backward, x, sizes, dim);
}

void split_with_sizes_backward(const Spec& x, const std::vector<std::int64_t>& sizes, int dim,
                               const std::vector<Tensor>& d_result, Tensor& d_x) {
  const Scope scope(__func__);
  if (!is_zero(d_result)) add_pieces(d_x, x, sized_ranges(x.shape, sizes, dim), d_result);
}

std::vector<Tensor> unbind(const Tensor& x, int dim) {
  Operator record("unbind", x);
  return record(pieces_of(x, unbind_ranges(x.shape(), dim)), unbind_backward, x, dim);
}

void unbind_backward(const Spec& x, int dim, const std::vector<Tensor>& d_result, Tensor& d_x) {
  const Scope scope(__func__);
  if (!is_zero(d_result)) add_pieces(d_x, x, unbind_ranges(x.shape, dim), d_result);
}

std::vector<Tensor> chunk(const Tensor& input, std::int64_t chunks, int dim) {
  Operator record("chunk", input);
  return record(pieces_of(input, chunk_ranges(input.shape(), chunks, dim)), chunks_backward, input, chunks,
                dim);
}

void chunks_backward(const Spec& input, std::int64_t chunks, int dim, const std::vector<Tensor>& d_result,
                     Tensor& d_input) {
  const Scope scope(__func__);
  if (!is_zero(d_result)) add_pieces(d_input, input, chunk_ranges(input.shape, chunks, dim), d_result);
}

void detail::chunk_into(const Tensor& x, int dim, Tensor* pieces, std::size_t count) {
  const Scope scope("chunk");
  std::vector<Tensor> list = chunk(x, static_cast<std::int64_t>(count), dim);
  if (list.size() != count) {
    fail({"dimension ", dim, " of shape ", x.shape(), " gives ", list.size(), " pieces, not ", count});
  }
  std::move(list.begin(), list.end(), pieces);
}

void detail::chunk_backward_from(const Spec& x, int dim, const Tensor* d_pieces, std::size_t count,
                                 Tensor& d_x) {
  const Scope scope("chunk_backward");
  const std::span adjoints(d_pieces, count);
  if (!is_zero(adjoints))
    add_pieces(d_x, x, chunk_ranges(x.shape, static_cast<std::int64_t>(count), dim), adjoints);
}

}  // namespace ad
