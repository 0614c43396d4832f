// The limits on nesting that end a run at once, before Clang or a pass can run out of stack.
#pragma once

#include "adtool/ir/module.h"
#include "frontend/clang.h"

namespace adtool::frontend {

struct TooDeep {
  ir::Refusal refusal;
};

// Counts one level of calls or of types while it lives. Past the limit, it throws TooDeep.
class Level {
 public:
  enum class Of : std::uint8_t { kCalls, kTypes };

  Level(Of kind, clang::SourceLocation where);
  Level(const Level&) = delete;
  Level& operator=(const Level&) = delete;
  ~Level();

 private:
  Of kind_;
};

// Throws TooDeep if `source` lies under too many statements and operators of its function.
void limit_depth(int depth, const clang::Stmt* source);

// Makes Clang's parser stop with an error in code that is far too deep to be lowered. Call it before parsing,
// on the thread that will parse and lower.
void limit_parser(clang::Preprocessor& preprocessor);

}  // namespace adtool::frontend
