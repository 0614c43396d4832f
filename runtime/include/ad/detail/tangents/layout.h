// The tangents of the operators that convert, move, cut, join or pick elements. See tangent_rules.h.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "ad/detail/tangents/terms.h"
#include "ad/ops/index.h"
#include "ad/ops/slice.h"

namespace ad::detail::library_models {

AD_RULE(ad::to)
inline Tensor to_dtype_jvp(DType dtype, const Tensor& d_x) {
  if (!d_x.defined() || !is_floating_point(dtype)) return {};
  return to(d_x, dtype);
}

AD_RULE(ad::to)
inline Tensor to_device_jvp(Device device, const Tensor& d_input) {
  if (!d_input.defined()) return {};
  return to(d_input, device);
}

AD_RULE(ad::contiguous)
inline Tensor contiguous_jvp(const Tensor& d_x) {
  return d_x;
}

AD_RULE(ad::clone)
inline Tensor clone_jvp(const Tensor& d_x) {
  if (!d_x.defined()) return {};
  return clone(d_x);
}

AD_RULE(ad::reshape)
inline Tensor reshape_jvp(const Tensor& result, const Tensor& d_x) {
  if (!d_x.defined()) return {};
  return reshape(d_x, result.shape());
}

// The tangent may have strides that allow no view.
AD_RULE(ad::view)
inline Tensor view_jvp(const Tensor& result, const Tensor& d_x) {
  return reshape_jvp(result, d_x);
}

AD_RULE(ad::flatten)
inline Tensor flatten_jvp(const Tensor& result, const Tensor& d_x) {
  return reshape_jvp(result, d_x);
}

AD_RULE(ad::unflatten)
inline Tensor unflatten_jvp(const Tensor& result, const Tensor& d_x) {
  return reshape_jvp(result, d_x);
}

AD_RULE(ad::squeeze)
inline Tensor squeeze_jvp(const Tensor& result, const Tensor& d_x) {
  return reshape_jvp(result, d_x);
}

AD_RULE(ad::unsqueeze)
inline Tensor unsqueeze_jvp(const Tensor& result, const Tensor& d_x) {
  return reshape_jvp(result, d_x);
}

AD_RULE(ad::transpose)
inline Tensor transpose_jvp(int dim0, int dim1, const Tensor& d_x) {
  if (!d_x.defined()) return {};
  return transpose(d_x, dim0, dim1);
}

AD_RULE(ad::permute)
inline Tensor permute_jvp(const Dims& dims, const Tensor& d_x) {
  if (!d_x.defined()) return {};
  return permute(d_x, dims);
}

AD_RULE(ad::expand)
inline Tensor expand_jvp(const Tensor& result, const Tensor& d_x) {
  if (!d_x.defined()) return {};
  return expand(d_x, result.shape());
}

AD_RULE(ad::slice)
inline Tensor slice_jvp(int dim, std::int64_t start, std::int64_t end, std::int64_t step, const Tensor& d_x) {
  if (!d_x.defined()) return {};
  return slice(d_x, dim, start, end, step);
}

AD_RULE(ad::narrow)
inline Tensor narrow_jvp(int dim, std::int64_t start, std::int64_t length, const Tensor& d_x) {
  if (!d_x.defined()) return {};
  return narrow(d_x, dim, start, length);
}

AD_RULE(ad::select)
inline Tensor select_jvp(int dim, std::int64_t index, const Tensor& d_x) {
  if (!d_x.defined()) return {};
  return select(d_x, dim, index);
}

AD_RULE(ad::split)
inline std::vector<Tensor> split_jvp(std::int64_t split_size, int dim, const std::vector<Tensor>& result,
                                     const Tensor& d_x) {
  if (!d_x.defined()) return std::vector<Tensor>(result.size());
  return split(d_x, split_size, dim);
}

AD_RULE(ad::split_with_sizes)
inline std::vector<Tensor> split_with_sizes_jvp(const std::vector<std::int64_t>& sizes, int dim,
                                                const std::vector<Tensor>& result, const Tensor& d_x) {
  if (!d_x.defined()) return std::vector<Tensor>(result.size());
  return split_with_sizes(d_x, sizes, dim);
}

AD_RULE(ad::unbind)
inline std::vector<Tensor> unbind_jvp(int dim, const std::vector<Tensor>& result, const Tensor& d_x) {
  if (!d_x.defined()) return std::vector<Tensor>(result.size());
  return unbind(d_x, dim);
}

AD_RULE(ad::chunk)
inline std::vector<Tensor> chunks_jvp(std::int64_t chunks, int dim, const std::vector<Tensor>& result,
                                      const Tensor& d_input) {
  if (!d_input.defined()) return std::vector<Tensor>(result.size());
  return chunk(d_input, chunks, dim);
}

template <std::size_t N>
AD_RULE(ad::chunk)
std::array<Tensor, N> chunk_jvp(int dim, const Tensor& d_x) {
  if (!d_x.defined()) return {};
  return ad::chunk<N>(d_x, dim);
}

inline std::vector<Tensor> dense_tangents(const std::vector<Tensor>& tangents,
                                          const std::vector<Tensor>& values) {
  std::vector<Tensor> dense(values.size());
  for (std::size_t i = 0; i < values.size(); ++i) dense[i] = dense_tangent(tangents[i], values[i]);
  return dense;
}

AD_RULE(ad::cat)
inline Tensor cat_jvp(const std::vector<Tensor>& tensors, int dim, const Tensor& result,
                      const std::vector<Tensor>& d_tensors) {
  if (!result.is_floating_point()) return {};
  return cat(dense_tangents(d_tensors, tensors), dim);
}

AD_RULE(ad::stack)
inline Tensor stack_jvp(const std::vector<Tensor>& tensors, int dim, const Tensor& result,
                        const std::vector<Tensor>& d_tensors) {
  if (!result.is_floating_point()) return {};
  return stack(dense_tangents(d_tensors, tensors), dim);
}

AD_RULE(ad::embedding)
inline Tensor embedding_jvp(const Tensor& indices, const Tensor& d_weight) {
  if (!d_weight.defined()) return {};
  return embedding(indices, d_weight);
}

AD_RULE(ad::index_select)
inline Tensor index_select_jvp(int dim, const Tensor& index, const Tensor& d_x) {
  if (!d_x.defined()) return {};
  return index_select(d_x, dim, index);
}

AD_RULE(ad::gather)
inline Tensor gather_jvp(int dim, const Tensor& index, const Tensor& d_x) {
  if (!d_x.defined()) return {};
  return gather(d_x, dim, index);
}

AD_RULE(ad::index_add)
inline Tensor index_add_jvp(const Tensor& x, int dim, const Tensor& index, const Tensor& d_x,
                            const Tensor& d_source) {
  if (!d_source.defined()) return d_x;
  return index_add(dense_tangent(d_x, x), dim, index, d_source);
}

}  // namespace ad::detail::library_models
