// The common rule of element-wise functions of one tensor.
#pragma once

#include "ops/addition.h"
#include "ops/map.h"
#include "tensor/body.h"
#include "tensor/errors.h"

namespace ad::detail {

// d_x += formula(d_result, read, p, q), where `read` is the operand or the result.
inline void unary_rule(const char* name, Formula formula, const Tensor& read, const Tensor& d_result,
                       Tensor& d_x, double p = 0, double q = 0) {
  if (!d_result.defined()) return;
  const Scope scope(name);
  if (!read.is_floating_point()) return;
  require_spec("d_result", d_result, spec_of(read));
  add_into(d_x, {formula, d_result, read, p, q});
}

}  // namespace ad::detail
