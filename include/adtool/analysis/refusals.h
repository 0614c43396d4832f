// Reports every place where a derivative reaches something that cannot be differentiated.
#pragma once

#include <string>

#include "adtool/analysis/activity.h"

namespace adtool::analysis {

void check(ir::Module& module, const Activity& activity);

// Adds the way out and the chain of calls as notes.
void refuse(ir::Module& module, const Instance& instance, ir::SourceLocation where, const std::string& text,
            const std::string& advice);

}  // namespace adtool::analysis
