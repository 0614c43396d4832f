// Other inputs, derived from an example, on which an implementation must agree with the reference too.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "inputs.h"

namespace ad::detail::verify {

enum class Arrangement { kContiguous, kTransposed, kStrided, kOffset };

struct Variation {
  std::string text;  // follows "on"
  Inputs inputs;
  Arrangement arrangement = Arrangement::kContiguous;  // of the seeds and the starting adjoints
  double seed_scale = 1;
  bool is_resized = false;
  bool shares_adjoints = false;  // another handle sees each starting adjoint
  bool holds_back_stream = false;
  std::function<void()> between = nullptr;  // as in Trial
};

// A copy with that layout. The gaps between floating-point elements hold NaN.
Tensor arranged(const Tensor& x, Arrangement arrangement);

// The example's values. The inputs keep their layout if the reference depends on it.
Variation rearranged(const Subject& example, Arrangement arrangement);

// Real numbers are scaled one by one, so they keep their signs. The rows of all else move on by one place, so
// that indices stay in range and probabilities keep their sums.
Inputs with_new_data(const Subject& example, const Inputs& on_host);

// One for each tensor of integers that reaches a cross entropy as its targets.
std::vector<Variation> with_ignored_targets(const Subject& example, const Inputs& on_host);

// For each tensor that looks like a mask, and each value that may mean "masked" in it.
std::vector<Variation> with_masked_rows(const Subject& example, const Inputs& on_host);

}  // namespace ad::detail::verify
