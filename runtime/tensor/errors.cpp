#include "tensor/errors.h"

#include <cstdio>

#include "ad/error.h"
#include "ad/host.h"
#include "tensor/observer.h"

namespace ad::detail {

Text::Text(const char* text) : text(text) {}
Text::Text(int number) : text(std::to_string(number)) {}
Text::Text(std::int64_t number) : text(std::to_string(number)) {}
Text::Text(std::size_t number) : text(std::to_string(number)) {}
Text::Text(DType dtype) : text(name_of(dtype)) {}
Text::Text(Device device) : text(name_of(device)) {}
Text::Text(const Shape& shape) : text(to_string(shape)) {}
Text::Text(const Spec& spec) : text(describe(spec)) {}
Text::Text(const Tensor& tensor) : text(describe(tensor)) {}

Text::Text(double number) {
  char digits[32];
  std::snprintf(digits, sizeof digits, "%g", number);
  text = digits;
}

void Scope::announce() {
  observer->entered(current_);
}

void Scope::announce_end() noexcept {
  observer->left();
}

void fail(std::initializer_list<Text> message) {
  std::string text = std::string(Scope::name()) + ": ";
  for (const Text& piece : message) text += piece.text;

  throw Error(text);
}

void throw_undefined(const char* name) {
  const Scope scope(name);
  fail({"a tensor is undefined: it was default-constructed or moved from"});
}

void throw_bad_dimension(const char* name, std::int64_t dim, const Shape& shape) {
  const Scope scope(name);
  fail({"dimension ", dim, " is out of range for shape ", shape});
}

void throw_too_many_dimensions() {
  fail({"a tensor has at most ", kMaxRank, " dimensions"});
}

void require_dtype_of_pointer(const Tensor& tensor, DType dtype) {
  const Scope scope("data");
  if (tensor.dtype() != dtype) fail({"asked for ", dtype, " elements of ", tensor});
}

int wrap_dim(std::int64_t dim, const Shape& shape) {
  return shape.empty() && (dim == 0 || dim == -1) ? 0 : existing_dim(dim, shape);
}

int existing_dim(std::int64_t dim, const Shape& shape) {
  if (dim < -shape.size() || dim >= shape.size()) throw_bad_dimension("tensor", dim, shape);
  return static_cast<int>(dim < 0 ? dim + shape.size() : dim);
}

void require_floating(const char* role, const Tensor& x) {
  if (!x.is_floating_point()) fail({role, " must have a floating-point dtype, but is ", x});
}

void require_same_device(const Tensor& a, const Tensor& b) {
  if (a.device() != b.device()) fail({"the operands are on different devices: ", a, " and ", b});
}

void require_same_type(const char* role_a, const Tensor& a, const char* role_b, const Tensor& b) {
  if (a.dtype() != b.dtype() || a.device() != b.device()) {
    fail({role_a, " and ", role_b, " must have one dtype and device, but are ", a, " and ", b});
  }
}

void require_spec(const char* role, const Tensor& x, const Spec& expected) {
  if (x.shape() != expected.shape || x.dtype() != expected.dtype || x.device() != expected.device) {
    fail({role, " must be ", expected, ", but is ", x});
  }
}

}  // namespace ad::detail
