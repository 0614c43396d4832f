// How rules add into adjoints.
//
// An adjoint's storage is written in place only if no other handle can see it. Its layout afterwards depends
// on its layout before and never on who holds it, since the layout decides the order of later sums, and so
// their bits.
#pragma once

#include "ad/ops/accumulate.h"
#include "backend/backend.h"
#include "ops/map.h"

namespace ad::detail {

// Lends a kernel the contiguous Output through which it adds into an adjoint.
class Addition {
 public:
  // For an unwanted adjoint the output is null.
  Addition(Adjoint adjoint, const Spec& spec);

  Output output() const { return output_; }
  // Gives the adjoint the sum, once the kernel is launched.
  void commit();

 private:
  Adjoint adjoint_;
  Tensor fresh_;
  Output output_;
};

// Whether a rule has anything to do for this operand. Integers and undefined operands have no adjoint.
inline bool wants(Adjoint adjoint, const Spec& operand) {
  return adjoint && operand.defined && is_floating_point(operand.dtype);
}

// adjoint += term, in one pass.
void add_into(Tensor& adjoint, const Expression& term);

// The same for an operand that was broadcast or promoted: the term is summed and converted to fit it.
void add_reduced(Adjoint adjoint, const Spec& operand, const Expression& term);
void add_reduced(Adjoint adjoint, const Spec& operand, const Tensor& term);

// Makes the adjoint dense and its own, zeros if it was empty, so that a rule can add into a part of it.
void make_writable(Tensor& adjoint, const Spec& spec);
void make_writable_and_contiguous(Tensor& adjoint, const Spec& spec);

// The sum of all elements, as the adjoint of a number. It waits for the device.
double total(const Tensor& x);

}  // namespace ad::detail
