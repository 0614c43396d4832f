// Marks in printed code that say which line of the model each piece comes from.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "adtool/ir/expr.h"

namespace adtool::emit {

// Marks nest, and the innermost applies.
std::string marked(ir::SourceLocation where, const std::string& code);

struct Span {
  std::size_t begin = 0;         // it ends where the next begins
  ir::SourceLocation where = 0;  // 0 outside all marks
};

struct Unmarked {
  std::string code;
  std::vector<Span> spans;
};

Unmarked remove_marks(const std::string& code);

}  // namespace adtool::emit
