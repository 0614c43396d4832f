// The chain rule on numbers: the partial derivatives of one operator or <cmath> call, times a factor.
#pragma once

#include <functional>
#include <vector>

#include "adtool/ir/function.h"

namespace adtool::transform {

// `factor` times the derivative of `expr` with respect to operand `index`; null where that is zero. The
// values that it needs pass through `read`, and `result` is the value of `expr`. It serves both modes, since
// on numbers the adjoint and the tangent are multiplied by the same partial.
ir::ExprPtr chain(const ir::ExprPtr& expr, std::size_t index, const ir::ExprPtr& factor,
                  const ir::ExprPtr& result, const std::function<ir::ExprPtr(const ir::ExprPtr&)>& read);

// Splits a leading minus off the term, and says whether there was one.
bool strip_minus(ir::ExprPtr& term);

}  // namespace adtool::transform
