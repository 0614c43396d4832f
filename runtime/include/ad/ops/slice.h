// Operators that cut a tensor into views along one dimension, and that join tensors.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

#include "ad/ops/accumulate.h"
#include "ad/tensor.h"

namespace ad {

// Python's `x[start:end:step]` along `dim`: bounds may be negative, and are clipped.
Tensor slice(const Tensor& x, int dim, std::int64_t start, std::int64_t end = INT64_MAX,
             std::int64_t step = 1);
AD_RULE(slice)
void slice_backward(const Spec& x, int dim, std::int64_t start, std::int64_t end, std::int64_t step,
                    const Tensor& d_result, Tensor& d_x);

Tensor narrow(const Tensor& x, int dim, std::int64_t start, std::int64_t length);
AD_RULE(narrow)
void narrow_backward(const Spec& x, int dim, std::int64_t start, const Tensor& d_result, Tensor& d_x);

Tensor select(const Tensor& x, int dim, std::int64_t index);
AD_RULE(select)
void select_backward(const Spec& x, int dim, std::int64_t index, const Tensor& d_result, Tensor& d_x);

// Pieces of `split_size`; the last may be shorter.
std::vector<Tensor> split(const Tensor& x, std::int64_t split_size, int dim = 0);
AD_RULE(split)
void split_backward(const Spec& x, std::int64_t split_size, int dim, const std::vector<Tensor>& d_result,
                    Tensor& d_x);

std::vector<Tensor> split_with_sizes(const Tensor& x, const std::vector<std::int64_t>& sizes, int dim = 0);
AD_RULE(split_with_sizes)
void split_with_sizes_backward(const Spec& x, const std::vector<std::int64_t>& sizes, int dim,
                               const std::vector<Tensor>& d_result, Tensor& d_x);

std::vector<Tensor> unbind(const Tensor& x, int dim = 0);
AD_RULE(unbind)
void unbind_backward(const Spec& x, int dim, const std::vector<Tensor>& d_result, Tensor& d_x);

// At most `chunks` pieces of one size; the last may be shorter.
std::vector<Tensor> chunk(const Tensor& input, std::int64_t chunks, int dim);
AD_RULE(chunk)
void chunks_backward(const Spec& input, std::int64_t chunks, int dim, const std::vector<Tensor>& d_result,
                     Tensor& d_input);

namespace detail {
void chunk_into(const Tensor& x, int dim, Tensor* pieces, std::size_t count);
void chunk_backward_from(const Spec& x, int dim, const Tensor* d_pieces, std::size_t count, Tensor& d_x);
}  // namespace detail

// Exactly N pieces, for `auto [q, k, v] = chunk<3>(qkv, 2)`.
template <std::size_t N>
std::array<Tensor, N> chunk(const Tensor& x, int dim) {
  std::array<Tensor, N> pieces;
  detail::chunk_into(x, dim, pieces.data(), N);
  return pieces;
}
template <std::size_t N>
AD_RULE(chunk)
void chunk_backward(const Spec& x, int dim, const std::array<Tensor, N>& d_result, Tensor& d_x) {
  detail::chunk_backward_from(x, dim, d_result.data(), N, d_x);
}

Tensor cat(const std::vector<Tensor>& tensors, int dim = 0);
AD_RULE(cat)
void cat_backward(const Specs& tensors, int dim, const Tensor& d_result, std::vector<Tensor>& d_tensors);

Tensor stack(const std::vector<Tensor>& tensors, int dim = 0);
AD_RULE(stack)
void stack_backward(const Specs& tensors, int dim, const Tensor& d_result, std::vector<Tensor>& d_tensors);

}  // namespace ad
