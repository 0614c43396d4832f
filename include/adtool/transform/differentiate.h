// From the entries of a module to everything that the output defines.
#pragma once

#include "adtool/ir/output.h"

namespace adtool::transform {

struct Modes {
  bool reverse = true, forward = false, hvp = false, jacobian = false;
  bool optimize = false;
};

// What it cannot do, it records in the module's refusals.
ir::Output differentiate(ir::Module& module, const Modes& modes);

}  // namespace adtool::transform
