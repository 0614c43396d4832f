// Rewrites a program to run on the recording scalar of <ad/detail/scalar/>. It does not go through the IR,
// so that what the compiler gets wrong is not wrong on the tape too.
#pragma once

#include <optional>
#include <string>

#include "adtool/frontend/parse.h"

namespace adtool::frontend {

// One file with all of the request's code outside system headers, preprocessed. Nothing if it has errors.
std::optional<std::string> taped_source(const Request& request);

}  // namespace adtool::frontend
