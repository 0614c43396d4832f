// Tensors that share their memory with another library, by DLPack.
#pragma once

#include <dlpack/dlpack.h>

#include <memory>

#include "ad/tensor.h"

namespace ad::detail::binding {

// Lends tensors memory that the caller keeps alive while they are used. Operators never write to it.
class Loans {
 public:
  Loans() = default;
  Loans(const Loans&) = delete;
  Loans& operator=(const Loans&) = delete;
  ~Loans();

  Tensor borrow(const DLTensor& foreign);

 private:
  std::vector<Tensor> owners_;
};

bool is_borrowed(const Tensor& x);

Spec spec_of(const DLTensor& foreign);

// It keeps the tensor and `extra` until its deleter is called.
DLManagedTensor* hand_over(const Tensor& x, std::shared_ptr<void> extra = nullptr);

}  // namespace ad::detail::binding
