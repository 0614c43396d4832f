// Errors that name the operator that the user called.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <string>

#include "ad/tensor.h"

namespace ad::detail {

// Names the errors thrown while it lives. The outermost one wins, so an operator may be built from others.
class Scope {
 public:
  explicit Scope(const char* name) : outer_(current_) {
    if (outer_ != nullptr) return;
    current_ = name;
    if (observer != nullptr) [[unlikely]] {
      announce();
    }
  }
  Scope(const Scope&) = delete;
  Scope& operator=(const Scope&) = delete;
  ~Scope() {
    if (observer != nullptr && outer_ == nullptr) [[unlikely]] {
      announce_end();
    }
    current_ = outer_;
  }

  static bool is_open() { return current_ != nullptr; }
  static const char* name() { return current_ != nullptr ? current_ : "tensor"; }

 private:
  static void announce();
  static void announce_end() noexcept;

  static inline thread_local const char* current_ = nullptr;
  const char* outer_;
};

// A piece of a message.
struct Text {
  Text(const char* text);
  Text(int number);
  Text(std::int64_t number);
  Text(std::size_t number);
  Text(double number);
  Text(DType dtype);
  Text(Device device);
  Text(const Shape& shape);
  Text(const Spec& spec);
  Text(const Tensor& tensor);

  std::string text;
};

[[noreturn]] void fail(std::initializer_list<Text> message);

// A dimension of `shape`, which may count from the end. As in PyTorch, a tensor without any takes 0 and -1.
int wrap_dim(std::int64_t dim, const Shape& shape);
// The same, for an operator that needs the dimension to exist.
int existing_dim(std::int64_t dim, const Shape& shape);

// `role` names the argument: "the weight".
void require_floating(const char* role, const Tensor& x);
void require_same_device(const Tensor& a, const Tensor& b);
void require_same_type(const char* role_a, const Tensor& a, const char* role_b, const Tensor& b);
void require_spec(const char* role, const Tensor& x, const Spec& expected);

}  // namespace ad::detail
