// Finds the lines of the user's code behind a call, from its return addresses.
#pragma once

#include <vector>

#include "verify/report.h"

namespace ad::detail::verify::structure {

using Stack = std::vector<void*>;

Stack current_stack();

// The innermost first, without those of the runtime and the standard library. Empty if the program has no
// line tables, or the machine no addr2line.
std::vector<SourceLine> source_lines(const Stack& stack);
std::vector<std::vector<SourceLine>> source_lines(const std::vector<Stack>& stacks);

}  // namespace ad::detail::verify::structure
