// Turns a kernel into one block of declarations, assignments, branches and loops, with no exits, no
// references, and calls only of what has no body to look into.
#pragma once

#include "transform/kernels/code.h"

namespace adtool::transform::kernels {

// The callee's body, with variables and labels of its own. The parameters are declared in front of it, and a
// return leaves its value in `result`, which is then declared too, or is an expression.
ir::Block inlined(ir::Module& module, const ir::ExprPtr& call, ir::ExprPtr& result);

// Replaces each exit by a branch, with a flag where it has to. Scopes dissolve.
void remove_exits(ir::Module& module, ir::Block& body);

// Replaces references, pointers to the thread's own variables, closures and plain copies by what they stand
// for.
void substitute_aliases(ir::Module& module, ir::Block& body);

// `arguments` are what the kernel's parameters stand for.
ir::Block flatten(ir::Module& module, const ir::Function& kernel, std::vector<ir::ExprPtr> arguments,
                  Refusals& refusals);

}  // namespace adtool::transform::kernels
