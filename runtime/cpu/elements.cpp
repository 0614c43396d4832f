#include "cpu/elements.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <type_traits>

#include "cpu/parallel.h"

namespace ad::detail::cpu {
namespace {

struct BFloat16 {
  explicit BFloat16(float value) {
    const auto wide = std::bit_cast<std::uint32_t>(value);
    bits = static_cast<std::uint16_t>(value != value ? 0x7fc0 : (wide + 0x7fff + (wide >> 16 & 1)) >> 16);
  }
  float widened() const { return std::bit_cast<float>(std::uint32_t{bits} << 16); }

  std::uint16_t bits;
};

struct Float16 {
  static constexpr std::uint32_t kBiasChange = (127 - 15) << 23;

  explicit Float16(float value) {
    const float size = std::abs(value);
    const auto wide = std::bit_cast<std::uint32_t>(size);
    std::uint32_t rounded = (wide - kBiasChange + 0xfff + (wide >> 13 & 1)) >> 13;
    // The floats from 0.5 to 1 are as far apart as float16's subnormals.
    if (size < 0x1p-14F)
      rounded = std::bit_cast<std::uint32_t>(size + 0.5F) - std::bit_cast<std::uint32_t>(0.5F);
    if (size >= 65520) rounded = 0x7c00;
    if (size != size) rounded = 0x7e00;
    bits = static_cast<std::uint16_t>(rounded | (std::bit_cast<std::uint32_t>(value) >> 16 & 0x8000));
  }
  float widened() const {
    const std::uint32_t magnitude = bits & 0x7fffU;
    auto size =
        std::bit_cast<float>((magnitude << 13) + (magnitude >= 0x7c00 ? 2 * kBiasChange : kBiasChange));
    if (magnitude < 0x400) size = static_cast<float>(magnitude) * 0x1p-24F;
    return (bits & 0x8000) != 0 ? -size : size;
  }

  std::uint16_t bits;
};

template <class To, class From>
To converted(From value) {
  if constexpr (std::is_class_v<From>) {
    return converted<To>(value.widened());
  } else if constexpr (std::is_class_v<To>) {
    return To(static_cast<float>(value));
  } else if constexpr (std::is_same_v<To, bool>) {
    return value != 0;
  } else if constexpr (std::is_integral_v<To> && std::is_floating_point_v<From>) {
    constexpr auto kLimit = -static_cast<From>(std::numeric_limits<To>::min());
    if (value >= kLimit) return std::numeric_limits<To>::max();
    if (value < -kLimit) return std::numeric_limits<To>::min();
    return std::isnan(value) ? 0 : static_cast<To>(value);
  } else {
    return static_cast<To>(value);
  }
}

// Calls `visit` with a null pointer to the type that stores `dtype`.
template <class Visit>
void visit_stored(DType dtype, Visit visit) {
  switch (dtype) {
    case kBool:
      return visit(static_cast<bool*>(nullptr));
    case kInt32:
      return visit(static_cast<std::int32_t*>(nullptr));
    case kInt64:
      return visit(static_cast<std::int64_t*>(nullptr));
    case kFloat16:
      return visit(static_cast<Float16*>(nullptr));
    case kBFloat16:
      return visit(static_cast<BFloat16*>(nullptr));
    case kFloat32:
      return visit(static_cast<float*>(nullptr));
    case kFloat64:
      return visit(static_cast<double*>(nullptr));
  }
}

template <class T>
std::size_t copy_bytes(DType dtype, const void* data, std::int64_t count) {
  return dtype == DTypeOf<T>::kValue || data == nullptr ? 0 : count * sizeof(T);
}

template <class T>
const T* widen(T* copy, DType dtype, const void* data, std::int64_t count) {
  if (copy == nullptr || data == nullptr) return static_cast<const T*>(data);
  parallel_for(count, 1, [&](std::int64_t begin, std::int64_t end, Worker) {
    load(copy + begin, dtype, advanced(data, dtype, begin), 1, end - begin);
  });
  return copy;
}

}  // namespace

template <class T>
void load(T* to, DType dtype, const void* from, std::int64_t stride, std::int64_t count) {
  visit_stored(dtype, [=]<class Stored>(Stored*) {
    const auto* source = static_cast<const Stored*>(from);
    if (stride == 0) {
      std::fill_n(to, count, converted<T>(*source));
    } else if (stride == 1) {
      for (std::int64_t i = 0; i < count; ++i) to[i] = converted<T>(source[i]);
    } else {
      for (std::int64_t i = 0; i < count; ++i) to[i] = converted<T>(source[i * stride]);
    }
  });
}

template <class T>
void store(DType dtype, void* to, std::int64_t stride, const T* from, std::int64_t count) {
  visit_stored(dtype, [=]<class Stored>(Stored*) {
    auto* target = static_cast<Stored*>(to);
    if (stride == 1) {
      for (std::int64_t i = 0; i < count; ++i) target[i] = converted<Stored>(from[i]);
    } else {
      for (std::int64_t i = 0; i < count; ++i) target[i * stride] = converted<Stored>(from[i]);
    }
  });
}

template <class T>
WideInput<T>::WideInput(DType dtype, const void* data, std::int64_t count)
    : copy_(copy_bytes<T>(dtype, data, count)), data_(widen(copy_.as<T>(), dtype, data, count)) {}

template <class T>
WideOutput<T>::WideOutput(DType dtype, Output output, std::int64_t count)
    : copy_(copy_bytes<T>(dtype, output.data, count)),
      dtype_(dtype),
      stored_(output.data),
      count_(count),
      data_(copy_.as<T>() != nullptr ? copy_.as<T>() : static_cast<T*>(output.data)),
      addend_(widen(copy_.as<T>(), dtype, output.addend, count)) {}

template <class T>
void WideOutput<T>::finish() const {
  if (data_ == stored_) return;
  parallel_for(count_, 1, [&](std::int64_t begin, std::int64_t end, Worker) {
    store(dtype_, advanced(stored_, dtype_, begin), 1, data_ + begin, end - begin);
  });
}

template void load(float*, DType, const void*, std::int64_t, std::int64_t);
template void load(double*, DType, const void*, std::int64_t, std::int64_t);
template void load(std::int64_t*, DType, const void*, std::int64_t, std::int64_t);
template void store(DType, void*, std::int64_t, const float*, std::int64_t);
template void store(DType, void*, std::int64_t, const double*, std::int64_t);
template void store(DType, void*, std::int64_t, const std::int64_t*, std::int64_t);
template class WideInput<float>;
template class WideInput<double>;
template class WideOutput<float>;
template class WideOutput<double>;

}  // namespace ad::detail::cpu
