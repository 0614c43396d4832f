// Passes that make generated code read as if written by hand.
#pragma once

#include "adtool/ir/module.h"

namespace adtool::transform {

// Whether using the expression as a value copies a tensor, which then has an adjoint of its own.
bool copies_handle(const ir::ExprPtr& value);

// The same place in the model, for a statement that is not to repeat the model's above it.
std::shared_ptr<const ir::Origin> without_comment(const std::shared_ptr<const ir::Origin>& origin);

// Puts temporaries back into their expressions, and drops what only the analyses needed.
void tidy_forward(ir::Function& function);
// The same, but it keeps the comments.
void fold_temporaries(ir::Function& function);

// Declares each adjoint at its first use, with its first term as its value.
void sink_zeros(ir::Block& backward);
void mark_constants(ir::Function& function);
// Both of those, `release_tensors` and `remove_unused`.
void tidy_backward(ir::Function& function);

// Gives each of the calls a variable where a block makes it more than once. Its arguments must not change
// there.
void share_calls(ir::Module& module, const std::vector<ir::ExprPtr>& calls, ir::Block& body);

// Frees each saved tensor and each tensor adjoint at its last use.
void release_tensors(ir::Function& backward);

// Removes the variables that nothing reads.
void remove_unused(ir::Function& function);

// Splits each reversed stencil into two loops that can be vectorised. Terms are summed in another order.
void gather_stencils(ir::Module& module, ir::Function& backward);

}  // namespace adtool::transform
