// How `f_hvp` reaches a direction that lies behind a pointer.
//
// It reverses `f_jvp`, where a pointer may lead to the direction or to a local tangent, and the latter has an
// adjoint. The direction's length is unknown, so nothing can be allocated for it: the product's addresses
// stand in for those of its adjoint. A tangent is thus part of a direction just when its adjoint has the
// address of its value's.
#pragma once

#include <unordered_map>
#include <utility>

namespace ad::detail {

template <class T>
T read_tangent(const T& tangent, const T& /*value*/) {
  return tangent;
}

template <class T>
void write_tangent(T& tangent, const T& /*value*/, T given) {
  tangent = given;
}

// The adjoint of a direction that is only read is never needed.
template <class T>
void read_tangent_backward(T d_result, T& d_tangent, const T& d_value) {
  if (&d_tangent != &d_value) d_tangent += d_result;
}

// Holds the adjoints of the directions that `f` writes, by address, while it lives.
class DirectionAdjoints {
 public:
  DirectionAdjoints() : outer_(std::exchange(innermost(), this)) {}
  DirectionAdjoints(const DirectionAdjoints&) = delete;
  DirectionAdjoints& operator=(const DirectionAdjoints&) = delete;
  ~DirectionAdjoints() { innermost() = outer_; }

  template <class T>
  static void read_backward(T d_result, T& d_tangent, const T& d_value) {
    if (&d_tangent == &d_value) {
      innermost()->adjoints_[&d_value] += d_result;
    } else {
      d_tangent += d_result;
    }
  }

  template <class T>
  static void write_backward(T& d_tangent, const T& d_value, T& d_given) {
    if (&d_tangent == &d_value) {
      d_given += static_cast<T>(std::exchange(innermost()->adjoints_[&d_value], 0));
    } else {
      d_given += std::exchange(d_tangent, 0);
    }
  }

 private:
  static DirectionAdjoints*& innermost() {
    thread_local DirectionAdjoints* adjoints = nullptr;
    return adjoints;
  }

  DirectionAdjoints* outer_;
  std::unordered_map<const void*, long double> adjoints_;
};

}  // namespace ad::detail
