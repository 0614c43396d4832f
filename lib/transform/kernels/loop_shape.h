// What can be said of a kernel's loop without running it.
#pragma once

#include "transform/kernels/survey.h"

namespace adtool::transform::kernels {

// The value of a variable at the start of iteration `trip`, from its value `first` in front of the loop; or
// null.
ir::ExprPtr closed_form(const Survey& survey, const ir::Statement& loop, const ir::Variable* variable,
                        const ir::ExprPtr& first, const ir::ExprPtr& trip);

// Whether the loop's own counter grows in every iteration.
bool counts_up(const Survey& survey, const ir::Statement& loop);

// The head of `for (int i = a; i < b; ++i)` or of its like, turned round.
std::optional<ir::Statement> reversed_head(const Survey& survey, const ir::Statement& loop);

// A bound on the number of iterations, if a small one is known.
std::optional<int> most_trips(const Survey& survey, const ir::Statement& loop);

}  // namespace adtool::transform::kernels
