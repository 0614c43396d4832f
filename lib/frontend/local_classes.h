// Moves the definition of a class out of the function that it is written in.
#pragma once

#include <string>

#include "frontend/spelling.h"

namespace adtool::frontend {

// Source text that defines the class under `name`, with the function's aliases and constants that it uses.
std::string local_class_definition(Spelling& spelling, const clang::CXXRecordDecl* record,
                                   const std::string& name);

}  // namespace adtool::frontend
