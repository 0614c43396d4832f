// Recognises the uses of a static local variable that the output can follow without a second one.
#pragma once

#include "frontend/clang.h"

namespace adtool::frontend {

// Whether it is the flag or a table of `if (!ready) { ...; ready = true; }`, which computes constants.
bool is_filled_once(const clang::VarDecl* variable);

// The variable, if the function is `{ static T variable; return variable; }` and anyone may call it.
const clang::VarDecl* static_handed_out(const clang::FunctionDecl* function);

}  // namespace adtool::frontend
