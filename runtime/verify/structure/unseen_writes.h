// Watches real runs for writes that a capture would miss.
#pragma once

#include "verify/graph_support.h"

namespace ad::detail::verify::structure {

std::unique_ptr<WriteWatch> make_write_watch();

}  // namespace ad::detail::verify::structure
