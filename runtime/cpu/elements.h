// Conversions between the stored dtypes and the types that kernels compute in.
#pragma once

#include <cstdint>

#include "backend/backend.h"
#include "cpu/allocator.h"

namespace ad::detail::cpu {

// T is float, double or int64_t. Strides count elements.
template <class T>
void load(T* to, DType dtype, const void* from, std::int64_t stride, std::int64_t count);

// Rounds to the nearest even real, or towards zero to an integer, which saturates and takes NaN as 0.
template <class T>
void store(DType dtype, void* to, std::int64_t stride, const T* from, std::int64_t count);

inline const void* advanced(const void* data, DType dtype, std::int64_t count) {
  return static_cast<const char*>(data) + count * element_size(dtype);
}

inline void* advanced(void* data, DType dtype, std::int64_t count) {
  return static_cast<char*>(data) + count * element_size(dtype);
}

// Calls `visit(T{})` with the type that a floating-point dtype computes in.
template <class Visit>
void visit_wide(DType dtype, Visit&& visit) {
  if (dtype == kFloat64) {
    visit(double{});
  } else {
    visit(float{});
  }
}

// An array as T: itself, or a converted copy. Null stays null.
template <class T>
class WideInput {
 public:
  WideInput(DType dtype, const void* data, std::int64_t count);

  const T* data() const { return data_; }

 private:
  Scratch copy_;
  const T* data_;
};

// An Output as T: itself, or a copy that `finish` rounds into it.
template <class T>
class WideOutput {
 public:
  WideOutput(DType dtype, Output output, std::int64_t count);

  // These are null where the Output's are.
  T* data(std::int64_t offset = 0) const { return data_ != nullptr ? data_ + offset : nullptr; }
  const T* addend(std::int64_t offset = 0) const { return addend_ != nullptr ? addend_ + offset : nullptr; }
  void finish() const;

 private:
  Scratch copy_;
  DType dtype_;
  void* stored_;
  std::int64_t count_;
  T* data_;
  const T* addend_;
};

}  // namespace ad::detail::cpu
