// The text of a check program, which binds a model's functions to the runtime's verifier.
#pragma once

#include <string>
#include <vector>

#include "adtool/driver/generate.h"

namespace adtool {

bool uses_tensors(const std::vector<EntryPoint>& entry_points);

// `includes` are the names of the files that declare both sides, and `fields` any ad::Fields that they lack.
std::string check_source(const std::vector<EntryPoint>& entry_points,
                         const std::vector<std::string>& includes, const std::string& fields);

}  // namespace adtool
