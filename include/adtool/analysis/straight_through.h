// Finds the rules that give a derivative to a function that has none, as for rounding in a quantiser.
#pragma once

#include "adtool/ir/function.h"

namespace adtool::analysis {

// Whether a rule covers a parameter in which the body is plainly piecewise constant.
bool has_straight_through_rule(const ir::Function& function);

}  // namespace adtool::analysis
