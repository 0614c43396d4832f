// The functions that run both passes of an entry in one call.
#pragma once

#include "adtool/ir/output.h"
#include "transform/reverse.h"

namespace adtool::transform {

// Adds `f_vjp`, `f_grad` where the result is a number or a tensor, and the interface.
void add_wrappers(Workshop& workshop, const analysis::Instance& instance, const Derivative& derivative,
                  ir::Output& output);

// `f_hvp`, from the derivative of `f_jvp`, whose last parameter is the tangent of the result.
const ir::Function* hessian_product(Workshop& workshop, const analysis::Instance& tangent,
                                    const Derivative& derivative, const std::string& name);

}  // namespace adtool::transform
