// The meaning of a fusion that declares itself a derivative: what the tape of its reference does.
#pragma once

#include "ad/detail/verify/fusion.h"

namespace ad::detail::verify {

// Adds into the call's adjoints. It does not read a `result` parameter. Throws CannotExpand.
void run_derivative_of_reference(FusionCall& call);

}  // namespace ad::detail::verify
