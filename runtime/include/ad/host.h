// Moves elements between tensors and ordinary memory, and prints tensors.
#pragma once

#include <cstddef>
#include <initializer_list>
#include <iosfwd>
#include <string>
#include <vector>

#include "ad/tensor.h"

namespace ad {

// Copies `shape.numel()` row-major elements of `dtype`, which need not be aligned.
Tensor from_host(const void* data, const Shape& shape, DType dtype, Device device = default_device());

// Writes `x.numel()` elements of `x.dtype()` in row-major order. On CUDA it waits for the device.
void to_host(const Tensor& x, void* data);

namespace detail {
Tensor from_values(const void* data, std::size_t count, DType dtype, const Shape& shape,
                   const TensorOptions& options);
void to_values(const Tensor& x, DType dtype, void* data);
}  // namespace detail

// T is double, float, int64_t or int32_t. Unless `options` names a dtype, real numbers get the default one
// and integers int64.
template <class T>
Tensor tensor(const std::vector<T>& values, const Shape& shape, const TensorOptions& options = {}) {
  return detail::from_values(values.data(), values.size(), detail::DTypeOf<T>::kValue, shape, options);
}
template <class T>
Tensor tensor(const std::vector<T>& values, const TensorOptions& options = {}) {
  return tensor(values, Shape(values.size()), options);
}
template <class T>
Tensor tensor(std::initializer_list<T> values, const Shape& shape, const TensorOptions& options = {}) {
  return detail::from_values(values.begin(), values.size(), detail::DTypeOf<T>::kValue, shape, options);
}
template <class T>
Tensor tensor(std::initializer_list<T> values, const TensorOptions& options = {}) {
  return tensor(values, Shape(values.size()), options);
}

// The elements in row-major order, converted to T.
template <class T = double>
std::vector<T> to_vector(const Tensor& x) {
  std::vector<T> values(x.numel());
  detail::to_values(x, detail::DTypeOf<T>::kValue, values.data());
  return values;
}

// "float32[2, 3] on cpu"
AD_CONST std::string describe(const Spec& spec);

// The elements, with the middle of a large tensor left out.
AD_CONST std::string to_string(const Tensor& x);
AD_CONST std::ostream& operator<<(std::ostream& stream, const Tensor& x);
std::ostream& operator<<(std::ostream& stream, const Shape& shape);

}  // namespace ad
