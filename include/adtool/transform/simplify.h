// Puts a function into the form that the analyses and the transforms expect.
#pragma once

#include "adtool/ir/module.h"

namespace adtool::transform {

// Afterwards no parameter with floating-point data is written, a choice that computes something is an `if`,
// every floating-point result of a call has a variable, and what follows a possible exit is a block of its
// own.
void simplify(ir::Module& module, ir::Function& function);

}  // namespace adtool::transform
