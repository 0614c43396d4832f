// Brings tensors into the form that the product kernel takes, with no copy where strides allow.
#pragma once

#include "ad/ops/accumulate.h"
#include "backend/backend.h"

namespace ad::detail {

// A batch of matrices. It refers to the storage of the tensor that it was made from, or holds a copy.
class Matrices {
 public:
  // One matrix, whose rows are all dimensions but the last.
  explicit Matrices(const Tensor& x);
  // The last two dimensions, with the others broadcast to `batch`.
  Matrices(const Tensor& x, const Shape& batch);

  Matrices transposed() const;

  // out [batch, rows of a, columns of b] = a b + bias. The caller has checked the sizes.
  friend ProductCall product_call(Output out, const Matrices& a, const Matrices& b, const Tensor& bias);
  friend void multiply(Output out, const Matrices& a, const Matrices& b, const Tensor& bias);

 private:
  bool adopt(const Tensor& x, const Shape& strides);

  Tensor copy_;
  DType dtype_;
  Device device_;
  std::int64_t batch_, rows_, columns_;
  MatrixBatch layout_{};
};

void multiply(Output out, const Matrices& a, const Matrices& b, const Tensor& bias = {});
// For a product with elements, and with terms in its sums.
ProductCall product_call(Output out, const Matrices& a, const Matrices& b, const Tensor& bias = {});

// While one lives, this thread's products let the backend time its algorithms.
class MeasuredProducts {
 public:
  MeasuredProducts();
  MeasuredProducts(const MeasuredProducts&) = delete;
  MeasuredProducts& operator=(const MeasuredProducts&) = delete;
  ~MeasuredProducts();

 private:
  bool outer_;
};

// adjoint += a b, where `spec` has the product's elements in its order.
void add_product(Tensor& adjoint, const Spec& spec, const Matrices& a, const Matrices& b);

}  // namespace ad::detail
