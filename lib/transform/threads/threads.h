// OpenMP loops. The user's directive says that no iteration touches what another writes, so the backward pass
// may take them in any order too. It is left to see to the adjoints of what several of them read.
#pragma once

#include "adtool/analysis/activity.h"
#include "adtool/transform/adjoint_types.h"

namespace adtool::transform::threads {

// Before the analyses: gives each directive its obstacle, if it has one, and makes the other loops count up
// by one.
void prepare_loops(ir::Module& module, ir::Function& function);

// The obstacle that only shows once the function is analysed, or an empty text.
std::string obstacle_of(const analysis::Instance& instance, const ir::Statement& loop);

// Last of all: turns the directives of a generated function into pragmas.
void share_loops(ir::Module& module, AdjointTypes& types, ir::Function& function);

}  // namespace adtool::transform::threads
