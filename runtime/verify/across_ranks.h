// Compares the ranks of a job with the model as one process.
#pragma once

#include "subject.h"

namespace ad::detail::verify {

// All ranks call it, and all come to the same findings.
void check_across_ranks(const Context& context, const Placement& placement, ExampleReport& report);

}  // namespace ad::detail::verify
