// Finds the values that may be computed and then not used. Their derivative may be infinite or undefined, and
// a zero adjoint would not cancel that, so the backward pass has to skip them.
#pragma once

#include <set>

#include "adtool/analysis/activity.h"

namespace adtool::analysis {

// The declarations and assignments of numbers that must only be reversed if their adjoint is not zero.
std::set<const ir::Statement*> find_doubtful(const Instance& instance);

}  // namespace adtool::analysis
