// Drives the project's C++ compiler, and nvcc.
#pragma once

#include <filesystem>
#include <optional>
#include <set>

#include "check_plan.h"
#include "libraries.h"

namespace adtool {

// What any build of the check is compiled with, before the user's flags.
std::vector<std::string> check_flags(const CheckPlan& plan);

// Builds `source` into the executable of its name without the extension. If it cannot, returns what the
// compiler said.
std::optional<std::string> build_tape_program(const CheckPlan& plan, const std::filesystem::path& source);

// These two throw std::runtime_error after the compiler has printed its diagnostics, and if the check would
// not include the model itself.

// Returns the executable, which is in the plan's folder.
std::filesystem::path build_check(const CheckPlan& plan);

// The sources, and every header that they include but the system's.
std::set<std::filesystem::path> files_of_check(const CheckPlan& plan);

}  // namespace adtool
