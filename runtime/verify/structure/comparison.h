// Captures the reference and the implementation on the same symbols, and compares their outputs and
// gradients.
#pragma once

#include <map>

#include "capture.h"
#include "verify/graph_support.h"

namespace ad::detail::verify::structure {

// Of the example's tensors, by name. Without them, graphs that are not proved equal stay undecided.
using InputValues = std::optional<std::map<std::string, Values>>;

// `arguments` gives the shapes, types and strides, and loses its tensors. Throws OutOfReach.
GraphReport compare_graphs(const Context& context, Graph& graph, Capture& capture, Call& arguments,
                           const Placement& defaults, const InputValues& values);

}  // namespace ad::detail::verify::structure
