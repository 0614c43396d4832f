// Adjoints of tensors: how they are passed, seeded and added into. An empty one is zero.
#pragma once

#include <utility>

#include "ad/tensor.h"

namespace ad {

// A reference to an adjoint that the caller may not want.
class Adjoint {
 public:
  constexpr Adjoint() = default;
  constexpr Adjoint(Tensor& adjoint) : adjoint_(&adjoint) {}

  constexpr explicit operator bool() const { return adjoint_ != nullptr; }
  constexpr Tensor& operator*() const { return *adjoint_; }

 private:
  Tensor* adjoint_ = nullptr;
};

inline constexpr Adjoint unused;

// `adjoint += term`. An empty adjoint takes the handle. Storage that anything else can see is never changed.
void accumulate(Tensor& adjoint, Tensor term);

// Moves the handle out, and leaves `tensor` empty.
inline Tensor take(Tensor& tensor) {
  return std::move(tensor);
}

// The seed of a gradient: ones, for a result with one element.
Tensor unit_seed(const Tensor& result);

namespace detail {

// Whether the tensor is contiguous, and nothing else can see its storage.
bool owns_alone(const Tensor& tensor);

}  // namespace detail

}  // namespace ad
