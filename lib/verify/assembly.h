// The first half of a plan, which a check and a benchmark share.
#pragma once

#include "check_plan.h"
#include "implementation.h"

namespace adtool {

struct Assembly {
  CheckPlan plan;       // without a main source, and still pointing at the user's own files
  Generated generated;  // its entry points are the implementation's
  Implementation implementation;
};

// `verb` is for errors: "cannot verify 'model.h'".
Assembly assemble(const VerifyOptions& options, const std::filesystem::path& folder, const std::string& verb);

}  // namespace adtool
