// Checks an implementation on one example, choosing the oracle for each gradient.
#pragma once

#include "report.h"
#include "subject.h"

namespace ad::detail::verify {

// Fills `report` as it goes, so that a crash leaves what was known. It throws nothing of the user's.
void check_example(const Context& context, const Placement& placement, ExampleReport& report);

}  // namespace ad::detail::verify
