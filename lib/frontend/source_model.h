// A model in a source file is compiled on its own, so the output cannot include it. It repeats what it needs.
#pragma once

#include "adtool/ir/module.h"
#include "frontend/clang.h"

namespace adtool::frontend {

// Fills the module's `includes`, `forward_declarations` and `copied_declarations`.
void copy_declarations(clang::Sema& sema, ir::Module& module);

}  // namespace adtool::frontend
