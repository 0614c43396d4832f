// The compiler flags that a model is parsed with.
#pragma once

#include <string>
#include <vector>

#include "adtool/driver/generate.h"

namespace adtool {

// Those of -p and then the user's, with each folder absolute, so that they mean the same anywhere.
std::vector<std::string> flags_for(const GenerateOptions& options);

}  // namespace adtool
