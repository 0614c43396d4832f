// Tells the tokens that nest.
#pragma once

#include "adtool/merge/source.h"

namespace adtool::merge {

inline bool opens(const Token& token) {
  return token.is("(") || token.is("[") || token.is("{");
}

inline bool closes(const Token& token) {
  return token.is(")") || token.is("]") || token.is("}");
}

}  // namespace adtool::merge
