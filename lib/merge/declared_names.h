// Finds what a declaration declares.
#pragma once

#include "adtool/merge/source.h"

namespace adtool::merge {

// From the tokens of something that is neither a comment nor a directive, sets its kind, body and names.
void find_declared_names(Declaration& declaration);

std::vector<std::string> names_defined_by(const Token& directive);

}  // namespace adtool::merge
