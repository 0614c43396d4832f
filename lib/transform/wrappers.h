// The functions that run both passes of an entry in one call.
#pragma once

#include "adtool/ir/output.h"
#include "transform/reverse.h"

namespace adtool::transform {

// Transforms the entries, and adds the passes that they need.
void add_passes(const analysis::Activity& activity, Derivatives& derivatives, ir::Output& output);

// Adds `f_vjp`, `f_grad` where the result is a number or a tensor, and the interface.
void add_wrappers(Workshop& workshop, const analysis::Instance& instance, const Derivative& derivative,
                  ir::Output& output);

// `f_vjp`, or without a seed `f_grad`.
ir::Function* both_passes(ir::Module& module, const analysis::Instance& instance,
                          const Derivative& derivative, bool takes_seed);

// What an entry's backward pass starts with: the adjoints of globals become zero.
ir::Block clear_globals(Workshop& workshop, const analysis::Instance& instance);

}  // namespace adtool::transform
