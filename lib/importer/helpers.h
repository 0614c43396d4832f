// PyTorch's operators that the runtime lacks, in terms of those that it has. A model gets the ones that it
// calls.
#pragma once

#include <set>
#include <string>

namespace adtool::importer {

bool is_helper(const std::string& name);
// With those that they call.
std::string helper_definitions(const std::set<std::string>& names);

}  // namespace adtool::importer
