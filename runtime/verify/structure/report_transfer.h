// Carries a GraphReport from the child process that made it.
#pragma once

#include <cstdio>

#include "verify/graph_support.h"

namespace ad::detail::verify::structure {

// Both return false if the file fails them.
bool write_report(std::FILE* file, GraphReport report);
bool read_report(std::FILE* file, GraphReport& report);

}  // namespace ad::detail::verify::structure
