// What the reverse transform chose to do about one value or statement, for `adtool explain`.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "adtool/ir/function.h"

namespace adtool::ir {

struct Decision {
  enum class Kind : std::uint8_t { kSaved, kKept, kRecomputed, kRewound, kFused, kNotFused, kCheckpointed };

  Kind kind = Kind::kSaved;
  SourceLocation where = 0;
  ExprPtr value;  // null if `subject` says what it is about
  std::string subject;
  std::string reason;
  const Type* stored = nullptr;
  SourceLocation loop = 0;  // whose iterations each store one
};

// Of one derivative of a function.
struct Decisions {
  const Function* function = nullptr;
  std::string derivative;
  std::vector<Decision> all = {};
};

}  // namespace adtool::ir
