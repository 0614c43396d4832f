// Turns an iterator into a start and an index, whose adjoint can be found again after the vector has changed.
#pragma once

#include "adtool/ir/module.h"

namespace adtool::frontend {

// For each local pointer that starts inside a vector and is only ever stepped.
void index_stepped_pointers(ir::Module& module, ir::Function& function);

}  // namespace adtool::frontend
