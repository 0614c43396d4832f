// Arithmetic on tangents that may be empty, for the rules. See tangent_rules.h.
#pragma once

#include "ad/factories.h"
#include "ad/ops/arithmetic.h"
#include "ad/ops/convert.h"
#include "ad/ops/view.h"

namespace ad::detail::library_models {

inline Tensor add_tangents(const Tensor& a, const Tensor& b) {
  if (!a.defined()) return b;
  if (!b.defined()) return a;
  return a + b;
}

inline Tensor subtract_tangents(const Tensor& a, const Tensor& b) {
  if (!b.defined()) return a;
  if (!a.defined()) return -b;
  return a - b;
}

inline Tensor scale_tangent(const Tensor& tangent, const Tensor& factor) {
  if (!tangent.defined()) return {};
  return tangent * factor;
}

// Broadcast and converted as the operator did to the operand.
inline Tensor tangent_like(const Tensor& tangent, const Tensor& result) {
  if (!tangent.defined() || !result.is_floating_point()) return {};
  return expand(to(tangent, result.dtype()), result.shape());
}

inline Tensor dense_tangent(const Tensor& tangent, const Tensor& value) {
  if (!tangent.defined()) return zeros_like(value);
  return tangent;
}

// In float32 if it has 16 bits, in which the kernels compute too.
inline Tensor widen(const Tensor& x) {
  if (!x.defined()) return {};
  return to(x, x.dtype() == kFloat64 ? kFloat64 : kFloat32);
}

}  // namespace ad::detail::library_models
