// Puts a function into the form that the analyses and the transforms expect.
#pragma once

#include "adtool/ir/module.h"

namespace adtool::transform {

// Afterwards no parameter with floating-point data is written, a choice that computes something is an `if`,
// every floating-point result of a call has a variable, and what follows a possible exit is a block of its
// own.
void simplify(ir::Module& module, ir::Function& function);

// Declares a variable again wherever it starts afresh in an inner block or as a counter. It comes first.
void narrow_scopes(ir::Module& module, ir::Function& function);

// Turns each loop marked AD_CHECKPOINT into calls of a new checkpointed function. It comes before `simplify`.
void split_checkpointed_loops(ir::Module& module, ir::Function& function);

// The variables that the block may change by name, or whose address it hands out.
std::set<const ir::Variable*> possibly_written(const ir::Block& block);

}  // namespace adtool::transform
