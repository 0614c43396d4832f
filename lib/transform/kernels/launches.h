// Prepares host code that works on the device, so that the analyses of any other function apply to it.
#pragma once

#include <set>

#include "adtool/ir/module.h"

namespace adtool::transform::kernels {

// The operands of a launch.
enum LaunchOperand : std::size_t { kGrid, kBlock, kSharedBytes, kStream, kFirstArgument };

// Gives each launch, copy and set that an entry reaches a body that reads and writes what it does, and marks
// the functions that lead to one.
void prepare_launches(ir::Module& module);

// What kernels run, in the form that the source gives it. A function that the host calls too is copied for
// them.
std::set<const ir::Function*> device_functions(ir::Module& module);

// Lets the function's launches take tensors themselves, as a cast with the pattern of the call of `data`. A
// tensor that a kernel writes is only taken while nothing else can share its storage.
void pass_tensors(ir::Module& module, ir::Function& function);

// That cast, if the pointer starts from one.
ir::ExprPtr tensor_in(const ir::ExprPtr& pointer);

}  // namespace adtool::transform::kernels
