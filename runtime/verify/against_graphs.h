// Joins what the structural tier found to an example's report.
#pragma once

#include "graph_support.h"

namespace ad::detail::verify {

// For a report that holds the findings of the numeric tier. Equal graphs raise `numeric` to `structural`, and
// excuse nothing.
void add_graph_report(const GraphReport& graphs, ExampleReport& report);

// For a report of the graphs alone.
void adopt_graph_report(const GraphReport& graphs, ExampleReport& report);

}  // namespace ad::detail::verify
