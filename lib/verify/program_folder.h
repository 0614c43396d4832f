// Lays a check out as a CMake project that needs neither adtool nor Clang.
#pragma once

#include <filesystem>

#include "check_plan.h"

namespace adtool {

// `folder` exists and is empty.
void write_program_folder(const CheckPlan& plan, const std::filesystem::path& folder);

}  // namespace adtool
