// Finds the branches of a function that an example may or may not take.
#pragma once

#include "frontend/user_files.h"

namespace adtool::frontend {

// Leaves out what a macro writes, what is decided at compile time, and the way to a throw or an abort.
void find_branches(const clang::FunctionDecl* function, UserFiles& files);

}  // namespace adtool::frontend
