// The first line of a public operator, which names its errors and deals with the tape.
#pragma once

#include "ad/detail/recording.h"
#include "tensor/errors.h"

namespace ad::detail {

// For an operator with a rule. `operands` are those that have an adjoint.
class Operator : private Scope, public Recording {
 public:
  template <class... Operands>
  explicit Operator(const char* name, const Operands&... operands)
      : Scope(name), Recording(name, operands...) {}
};

}  // namespace ad::detail
