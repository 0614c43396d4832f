// Element-wise kernels on tensors: broadcasting, the choice of layout, and the copies built from them.
#pragma once

#include "ad/tensor.h"
#include "backend/backend.h"

namespace ad::detail {

// A formula with its arguments, not yet evaluated. It refers to the tensors, which must outlive it.
struct Expression {
  Expression(Formula formula, double p = 0) : formula(formula), count(0), inputs{}, p(p), q(0) {}
  Expression(Formula formula, const Tensor& a, double p = 0, double q = 0)
      : formula(formula), count(1), inputs{&a}, p(p), q(q) {}
  Expression(Formula formula, const Tensor& a, const Tensor& b, double p = 0, double q = 0)
      : formula(formula), count(2), inputs{&a, &b}, p(p), q(q) {}
  Expression(Formula formula, const Tensor& a, const Tensor& b, const Tensor& c, double p = 0)
      : formula(formula), count(3), inputs{&a, &b, &c}, p(p), q(0) {}

  // Of the value. Throws unless the inputs broadcast and agree in dtype and device.
  Spec spec() const;
  // Follows the first input that has all of the value's elements, so a permuted layout costs no
  // transposition.
  Shape strides(const Shape& shape) const;

  Formula formula;
  int count;
  const Tensor* inputs[3];
  double p, q;
};

// `x * factor`. Adding -0 changes no value, not even the sign of a zero.
inline Expression scaled(const Tensor& x, double factor) {
  return {Formula::kAffine, x, factor, -0.0};
}

Tensor evaluate(const Expression& expression);

// out = addend + expression, whose inputs broadcast to `out`. The addend has the strides of `out`.
void evaluate_into(const Tensor& out, const Expression& expression, const void* addend = nullptr);

// Converts and broadcasts, within one device.
void copy_into(const Tensor& out, const Tensor& source);
void fill(const Tensor& out, double value);
Tensor filled(const Spec& spec, double value);

// These return `x` itself if it already fits.
Tensor cast(const Tensor& x, DType dtype);
Tensor packed(const Tensor& x);  // contiguous
Tensor packed(const Tensor& x, DType dtype);
Tensor real(const Tensor& x);  // an integer or bool tensor in the default dtype

// PyTorch's result type: a tensor without dimensions counts only if its kind (bool, integer, real) is higher.
DType promoted(DType a, DType b);
DType promoted(const Tensor& a, const Tensor& b);

// formula(a, b), with both converted to `dtype`.
Tensor evaluate_as(DType dtype, Formula formula, const Tensor& a, const Tensor& b);

// Whether an integer formula can take `value` as one of its numbers.
bool is_whole(double value);

}  // namespace ad::detail
