// A model that defines functions which are not inline can be compiled only once, so the generated source file
// cannot include it, and repeats what it needs.
#pragma once

#include "adtool/ir/module.h"
#include "frontend/clang.h"

namespace adtool::frontend {

// Fills the module's `includes`, `forward_declarations` and `copied_declarations`.
void copy_declarations(clang::Sema& sema, ir::Module& module);

}  // namespace adtool::frontend
