// Finds the operation at which an implementation first leaves the reference.
#pragma once

#include "capture.h"
#include "verify/report.h"

namespace ad::detail::verify::structure {

// Hashes of an array's values: one that ignores their order, where that can be had, and one that does not.
struct Signature {
  std::uint64_t unordered, ordered;
  bool is_uniform = false;
};

struct Side {
  const Trace& trace;
  std::vector<Id> wrong;  // its outputs that differ; with none, as after an error, every operation counts
};

// It only explains a verdict and never decides one, so it is free to guess.
std::optional<Divergence> find_divergence(const Graph& graph, const Side& reference,
                                          const Side& implementation,
                                          const std::function<Signature(Id)>& signature);

// For an operation of the implementation that has no partner.
Divergence divergence_at(const Operation& operation, std::string reason);

}  // namespace ad::detail::verify::structure
