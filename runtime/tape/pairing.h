// Borrows the order of a backward pass from another recording of the same computation.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "graph.h"

namespace ad::detail {

// C++ leaves the order of a call's arguments open, and sums are not associative, so two right gradients of
// one function may differ in their last bits. This pairs the nodes of the two graphs, from their results
// towards their inputs, and orders those of `graph` as their partners would run. Where the operators differ
// it keeps the order of recording. Either way each node comes after all that use its results, so nothing in
// `other` can make the gradient wrong.
std::vector<std::uint32_t> backward_order_like(const Graph& graph, std::span<const Slot> results,
                                               const Graph& other, std::span<const Slot> other_results);

}  // namespace ad::detail
