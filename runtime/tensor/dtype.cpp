#include "ad/dtype.h"

#include <atomic>

#include "tensor/errors.h"

namespace ad {
namespace {

std::atomic<DType> chosen_dtype = kFloat32;

}  // namespace

const char* name_of(DType dtype) {
  constexpr const char* kNames[] = {"bool", "int32", "int64", "float16", "bfloat16", "float32", "float64"};
  return kNames[static_cast<int>(dtype)];
}

DType default_dtype() {
  return chosen_dtype;
}

void set_default_dtype(DType dtype) {
  const detail::Scope scope(__func__);
  if (!is_floating_point(dtype)) detail::fail({dtype, " is not a floating-point dtype"});
  chosen_dtype = dtype;
}

}  // namespace ad
