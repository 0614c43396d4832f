// What it takes to read adtool's own output as a model. See <ad/detail/models/saved.h>.
#pragma once

#include "frontend/clang.h"

namespace adtool::frontend {

// Whether the class is one that adtool reads in a simpler form than the compiler does.
bool is_simplified(const clang::CXXRecordDecl* record);
// Whether the output needs its own definition of the class: it is a simplified one whose methods the model
// calls, or a generated struct that holds one.
bool is_redefined(const clang::CXXRecordDecl* record);
// Whether the output needs its own copy of the function: it takes such a class, or is private to a generated
// source file that the model includes.
bool is_redefined(const clang::FunctionDecl* function);

}  // namespace adtool::frontend
