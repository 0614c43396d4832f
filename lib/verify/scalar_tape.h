// Builds the program that runs a plain C++ model on the scalar tape, as a check's second oracle.
#pragma once

#include <string>

#include "check_plan.h"

namespace adtool {

// Leaves the program in the plan's folder, and sets its `tape_source`. If the model cannot take the recording
// scalar, returns why.
std::string build_scalar_tape(CheckPlan& plan, const Generated& generated);

}  // namespace adtool
