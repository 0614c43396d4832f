// What it takes to read adtool's own output as a model. See <ad/detail/models/saved.h>.
#pragma once

#include "frontend/clang.h"

namespace adtool::frontend {

// Whether only a generated source file, which the model includes for adtool alone, can name it.
bool is_private_to_output(const clang::NamedDecl* decl);
// Whether the class is one that adtool reads in a simpler form than the compiler does.
bool is_simplified(const clang::CXXRecordDecl* record);
// Whether the output needs its own definition of the class: it is a simplified one whose methods the model
// calls, or a generated struct that holds one.
bool is_redefined(const clang::CXXRecordDecl* record);
// Whether the output needs its own copy of the function: it takes such a class, or cannot be named.
bool is_redefined(const clang::FunctionDecl* function);

}  // namespace adtool::frontend
