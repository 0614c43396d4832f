// Finds the stand-ins that <ad/detail/library_models.h> offers for functions of the standard library.
#pragma once

#include "frontend/clang.h"

namespace adtool::frontend {

// The instantiated stand-in that takes the same arguments as `decl`, its object first; or null.
const clang::FunctionDecl* find_model(clang::Sema& sema, const clang::FunctionDecl* decl);

// A stand-in takes the vector in place of a std::back_inserter.
bool is_inserter(clang::QualType type);

bool is_model(const clang::Decl* decl);

}  // namespace adtool::frontend
