// Whether a value can pass from one run of some statements, or one iteration of a loop, to the next.
#pragma once

#include <span>

#include "adtool/analysis/activity.h"

namespace adtool::analysis {

// Whether the statements read of `object` only what they have written themselves.
bool writes_before_reading(const Instance& instance, std::span<const ir::Statement> statements,
                           const Location* object);
// The same for each iteration of a loop.
bool is_scratch(const Instance& instance, const ir::Statement& loop, const Location* object);

// Whether the backward pass may take the iterations of a counted loop, with no loop inside, in any order.
bool is_parallel(const Instance& instance, const ir::Statement& loop);

}  // namespace adtool::analysis
