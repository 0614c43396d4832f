// Finds the values that two nested loops compute for each pair of elements. Saving them would take the square
// of the memory that they come from, so they are computed again even if that is costly.
#pragma once

#include "adtool/analysis/activity.h"

namespace adtool::analysis {

bool is_pairwise(const Instance& instance, const ir::ExprPtr& value, const ir::Statement& statement);

}  // namespace adtool::analysis
