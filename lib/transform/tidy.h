// Passes that make generated code read as if written by hand. None of them changes a result.
#pragma once

#include "adtool/ir/function.h"

namespace adtool::transform {

// Whether using the expression as a value copies a tensor, which then has an adjoint of its own.
bool copies_handle(const ir::ExprPtr& value);

// Puts temporaries back into their expressions, and drops what only the analyses needed.
void tidy_forward(ir::Function& function);

// Declares each adjoint at its first use, with its first term as its value.
void tidy_backward(ir::Function& function);

// Frees each saved tensor and each tensor adjoint at its last use.
void release_tensors(ir::Function& backward);

// Removes the variables that nothing reads.
void remove_unused(ir::Function& function);

}  // namespace adtool::transform
