// The numeric tier for tensors: compares the implementation with the tape, on an example and its variations.
#pragma once

#include "verify/against_reference.h"

namespace ad::detail::verify {

void check_against_tape(const Subject& example, Findings& outputs, TapeFindings& by_tape);

}  // namespace ad::detail::verify
