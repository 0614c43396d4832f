// The policy that decides how the backward pass gets each value of the forward pass: by reading memory that
// has not changed, by computing it again, or from the saved struct.
#pragma once

#include <set>

#include "transform/decision_log.h"
#include "transform/saved_layout.h"

namespace adtool::transform {

// Replaces every kPrimal in `backward`. There, a declaration of one of the function's own variables without a
// value marks where that variable can be made again. Returns the parameters that the backward pass reads.
std::set<const ir::Variable*> save_or_recompute(ir::Module& module, const analysis::Instance& instance,
                                                ir::Block& backward, SavedLayout& layout, ForwardEdits& edits,
                                                DecisionLog& log);

}  // namespace adtool::transform
