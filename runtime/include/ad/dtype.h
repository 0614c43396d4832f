// The element types of tensors.
#pragma once

#include <cstddef>
#include <cstdint>

namespace ad {

enum class DType : std::uint8_t { kBool, kInt32, kInt64, kFloat16, kBFloat16, kFloat32, kFloat64 };
using enum DType;

constexpr bool is_floating_point(DType dtype) {
  return dtype >= kFloat16;
}

constexpr std::size_t element_size(DType dtype) {
  constexpr std::size_t kSizes[] = {1, 4, 8, 2, 2, 4, 8};
  return kSizes[static_cast<int>(dtype)];
}

// PyTorch's name for it: "float32".
const char* name_of(DType dtype);

// What factories make when no dtype is given: float32 at first. It must be a floating-point type.
DType default_dtype();
void set_default_dtype(DType dtype);

namespace detail {

// The type in which kernels compute and keep statistics.
constexpr DType accumulation_dtype(DType dtype) {
  if (!is_floating_point(dtype)) return kInt64;
  return dtype == kFloat64 ? kFloat64 : kFloat32;
}

template <class T>
struct DTypeOf;
template <>
struct DTypeOf<bool> {
  static constexpr DType kValue = kBool;
};
template <>
struct DTypeOf<std::int32_t> {
  static constexpr DType kValue = kInt32;
};
template <>
struct DTypeOf<std::int64_t> {
  static constexpr DType kValue = kInt64;
};
template <>
struct DTypeOf<float> {
  static constexpr DType kValue = kFloat32;
};
template <>
struct DTypeOf<double> {
  static constexpr DType kValue = kFloat64;
};

}  // namespace detail
}  // namespace ad
