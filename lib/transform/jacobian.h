// `f_jacobian`, which hands `f_jvp` and `f_vjp` to <ad/detail/jacobian.h>.
#pragma once

#include "adtool/analysis/activity.h"

namespace adtool::transform {

// Null if it is refused.
const ir::Function* jacobian(ir::Module& module, const analysis::Instance& entry);

}  // namespace adtool::transform
