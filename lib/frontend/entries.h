// Finds the functions to differentiate, and lowers them with all that they call.
#pragma once

#include "adtool/frontend/parse.h"
#include "frontend/clang.h"

namespace adtool::frontend {

void lower_entries(clang::Sema& sema, const Request& request, ir::Module& module);

}  // namespace adtool::frontend
