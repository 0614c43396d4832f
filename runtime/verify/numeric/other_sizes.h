// Cuts an example's tensors down to awkward sizes, consistently enough that the reference takes them.
#pragma once

#include <vector>

#include "variations.h"

namespace ad::detail::verify {

// One variation with distinct primes, or small multiples of them, and a few with one size of 1. Sizes only
// shrink, so that whatever else in the example depends on them is still large enough.
std::vector<Variation> other_sizes(const Subject& example, const Inputs& on_host);

}  // namespace ad::detail::verify
