// What lies behind a Tensor handle: allocation, views and ownership. None of it is seen by the tape.
#pragma once

#include <cstdint>

#include "ad/tensor.h"

namespace ad::detail {

void note_use(const TensorBody& body);

struct TensorAccess {
  static TensorBody& body(const Tensor& x) {
    if (x.body_ == nullptr) throw_undefined("tensor");
    if (observer != nullptr) [[unlikely]] {
      note_use(*x.body_);
    }
    return *x.body_;
  }
  static Tensor adopt(TensorBody* body) {
    Tensor x;
    x.body_ = body;
    return x;
  }
};

inline const Spec& spec_of(const Tensor& x) {
  return TensorAccess::body(x).spec;
}

inline TensorBody& owner_of(const Tensor& x) {
  TensorBody& body = TensorAccess::body(x);
  return body.owner != nullptr ? *body.owner : body;
}

// Null for an undefined tensor, and for one without elements.
inline void* data_of(const Tensor& x) {
  return x.defined() ? TensorAccess::body(x).data : nullptr;
}

// Uninitialised storage, contiguous or with the given dense strides.
Tensor allocate(const Spec& spec);
Tensor allocate(const Spec& spec, const Shape& strides);

// `offset` counts elements from the first of `x`.
Tensor make_view(const Tensor& x, const Shape& shape, const Shape& strides, std::int64_t offset = 0);

bool shares_storage(const Tensor& a, const Tensor& b);

// In elements, from the start of the storage.
std::int64_t storage_offset(const Tensor& x);

// Whether `x` is laid out as a new tensor could be: dense, and at the start of its storage. A kernel may be
// chosen by alignment, so only such a tensor can stand in for a new one without changing any bits.
bool is_like_new(const Tensor& x);

// Whether no other handle can see the storage.
bool is_sole_owner(const Tensor& x);

}  // namespace ad::detail
