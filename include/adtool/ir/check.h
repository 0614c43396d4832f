// Checks the invariants of the IR, so that a fault in a pass stops the tool and cannot reach a gradient.
#pragma once

#include "adtool/ir/function.h"

namespace adtool::ir {

// Throws std::logic_error.
void check(const Function& function);

}  // namespace adtool::ir
