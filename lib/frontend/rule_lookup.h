// From what an AD_RULE names to the functions that it is for, and from a rule that is a template to its
// instance.
#pragma once

#include <string>
#include <vector>

#include "frontend/unit.h"

namespace adtool::frontend {

// `qualifier` is empty or ends in `::`, and may name a class template. Templates come as their patterns.
std::vector<const clang::FunctionDecl*> find_overloads(Unit& unit, const clang::FunctionDecl* rule,
                                                       llvm::StringRef qualifier, llvm::StringRef name);

bool is_or_instantiates(const clang::FunctionDecl* function, const clang::FunctionDecl* overload);

struct RuleInstance {
  const clang::FunctionDecl* decl = nullptr;  // null if the rule does not compile for these types
  bool needs_arguments = false;               // a call cannot deduce them, and they are the target's
};

// For a call with variables of the types `arguments`.
RuleInstance instantiate_rule(clang::Sema& sema, const clang::FunctionDecl* rule,
                              const clang::FunctionDecl* target,
                              const std::vector<clang::QualType>& arguments);

}  // namespace adtool::frontend
