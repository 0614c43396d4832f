// The cases on which a kernel is tested, beyond the calls that were seen.
#pragma once

#include "kernel_test.h"

namespace ad::detail::verify {

void run_awkward_cases(KernelTest& test, const FusionInputs& seen);

}  // namespace ad::detail::verify
