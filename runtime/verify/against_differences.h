// Compares the implementation's gradients with finite differences of the reference, where the tape cannot
// see.
#pragma once

#include "report.h"
#include "subject.h"

namespace ad::detail::verify {

// Checks the gradients of numbers, and with `of_tensors` those of tensors too. Any tensors are in float64 for
// this, on both sides. `hidden_epsilon` is that of a narrow type that only the inside of the function has.
void check_against_differences(const Subject& subject, bool of_tensors, double hidden_epsilon,
                               Findings& gradients);

}  // namespace ad::detail::verify
