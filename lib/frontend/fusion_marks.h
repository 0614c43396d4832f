// Binds a function marked AD_FUSION_OF to its reference.
#pragma once

#include <optional>

#include "frontend/user_files.h"

namespace adtool::frontend {

// For any declaration with the mark. Reports an error if no such function can be a fusion.
bool can_be_fusion(const clang::FunctionDecl* function);

// For a definition. Reports an error, and returns nothing, if it fits its reference in neither form.
std::optional<Survey::Fusion> bind_fusion(clang::Sema& sema, const clang::FunctionDecl* function,
                                          const UserFiles& files);

// Reports an error at the function.
void refuse_fusion(const clang::FunctionDecl* function, const std::string& reason,
                   const std::string& advice = "");

}  // namespace adtool::frontend
