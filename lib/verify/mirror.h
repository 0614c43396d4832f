// Copies the user's files with hooks on their fusions and branches, for the check to be built from.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "check_plan.h"
#include "implementation.h"

namespace adtool {

// A place with a hook of <ad/detail/verify/branch.h>, as the runtime's Branch describes it.
struct WatchedBranch {
  std::string kind;  // the name of an enumerator
  std::filesystem::path file;
  unsigned line;
  std::string text;
};

// Points the plan at the copies, whose `#line` names the originals. Generated files are changed in place.
// Throws std::runtime_error after printing why a fusion cannot be verified.
std::vector<WatchedBranch> write_mirror(const Implementation& implementation, CheckPlan& plan);

// The lines that include what a file's hooks need.
using HookHeaders = std::function<std::string(const std::filesystem::path&, const frontend::Survey::File&)>;

// The same with any hooks, which are among the edits.
void write_copies(const std::vector<frontend::Survey>& units, Edits edits, CheckPlan& plan,
                  const HookHeaders& headers);

// A path outside the mirror is its own original.
std::filesystem::path original_of(const CheckPlan& plan, const std::filesystem::path& path);

}  // namespace adtool
