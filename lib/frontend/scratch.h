// Tells a static variable that is only scratch space from one that keeps state.
#pragma once

#include "adtool/ir/function.h"

namespace adtool::frontend {

// Whether each call overwrites all of the variable before reading it, so that a local one can take its place.
bool is_scratch(const ir::Function& function, const ir::Block& body, const ir::Variable* variable);

}  // namespace adtool::frontend
