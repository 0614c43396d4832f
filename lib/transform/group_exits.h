// Keeps a long run of early exits from nesting as deep as it is long.
#pragma once

#include <functional>

#include "adtool/ir/module.h"

namespace adtool::transform {

// What follows an early exit is reversed inside a guard, and so each exit adds a level. Where a block has
// many, this wraps runs of them in scopes, each of which counts as one, and calls `finish` on each new block.
void group_exits(ir::Module& module, ir::Block& block, const std::function<void(ir::Block&)>& finish);

}  // namespace adtool::transform
