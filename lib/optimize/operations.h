// The operators that a kernel can hold, and their derivatives in the language of <ad/kernel.h>.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "adtool/ir/expr.h"

namespace adtool::optimize {

// A call of one.
struct Operation {
  std::string name;                    // of the kernel's function, or its operator
  std::vector<std::size_t> arguments;  // which of the call's it takes
  bool is_reduction = false;           // of the last dimension
  bool drops_dim = false;
  bool is_constant = false;
};

std::optional<Operation> operation_of(const ir::ExprPtr& call);

// Whether an adjoint flows to the operand, if that is a tensor.
bool is_differentiable(const Operation& operation, std::size_t operand);

// The values around one operation. `row` is the kernel's Row, and `element` its T.
struct Values {
  const ir::Type* element;
  ir::ExprPtr row;
  std::vector<ir::ExprPtr> operands;
  ir::ExprPtr result = {}, adjoint = {};
};

ir::ExprPtr value_of(const Operation& operation, const Values& values);
// What it adds to the adjoint of an operand.
ir::ExprPtr term_of(const Operation& operation, const Values& values, std::size_t operand);

}  // namespace adtool::optimize
