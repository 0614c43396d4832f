// The statements in which edited code differs from the generated code.
#pragma once

#include "statements.h"

namespace ad::detail::verify::edits {

struct Change {
  // From the most suspect to the least, where no operation shows the fault itself.
  enum class Kind {
    kOtherVariables,  // or it is gone, or stands twice
    kOtherUse,        // of the same variables
    kWrapped,         // it has only gained something around them, or its place
  };

  Kind kind;
  int statement;  // for one that is gone, the statement before it
  int line;
  std::vector<std::string> lost = {};  // the variables that it no longer names
};

// A variable with another name is no change, and nor is a copy in place of a move.
std::vector<Change> changes_between(const std::vector<Statement>& generated,
                                    const std::vector<Statement>& edited);

}  // namespace ad::detail::verify::edits
