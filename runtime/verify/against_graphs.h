// Joins what the structural tier found to an example's report.
#pragma once

#include <span>

#include "graph_support.h"

namespace ad::detail::verify {

// For a report that holds the findings of the numeric tier. Equal graphs raise `numeric` to `structural`, and
// excuse nothing.
void add_graph_report(const GraphReport& graphs, ExampleReport& report);

// A proof rests on the fusions that it expanded. `reports` is an example's, and then those of its fusions'
// tests.
void require_tested_fusions(std::span<ExampleReport> reports);

// For a report of the graphs alone.
void adopt_graph_report(const GraphReport& graphs, ExampleReport& report);

}  // namespace ad::detail::verify
