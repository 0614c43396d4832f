// Prints the decisions of the reverse transform, for `adtool explain`.
#pragma once

#include <string>

#include "adtool/ir/output.h"

namespace adtool::emit {

std::string explain(ir::Module& module, const ir::Output& output);

}  // namespace adtool::emit
