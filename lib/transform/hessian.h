// Hessian-vector products: the reverse transform of each `f_jvp`, with a seed for the tangent of its result.
#pragma once

#include "adtool/ir/output.h"
#include "transform/tangent.h"

namespace adtool::transform {

// Adds each `f_hvp` to `wanted`. `tangents` is done with the entries of `activity`.
void add_hessian_products(Workshop& adjoints, const analysis::Activity& activity, Tangents& tangents,
                          ir::Output& wanted);

}  // namespace adtool::transform
