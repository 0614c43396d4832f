// Runs a kernel on more than 2^31 elements, where a 32-bit index overflows.
#pragma once

#include "kernel_test.h"
#include "size_plan.h"

namespace ad::detail::verify {

// Does so on request, and on a GPU that has the memory. The inputs repeat those of the `working` sizes along
// one dimension, so that the reference need run only on a small part.
void run_large_case(KernelTest& test, const FusionInputs& seen, const SizePlan& plan, const SizeMap& working);

}  // namespace ad::detail::verify
