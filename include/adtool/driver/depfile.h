// Tells Make or Ninja what a run has read, and that it has happened. Both throw std::runtime_error.
#pragma once

#include <filesystem>
#include <vector>

namespace adtool {

// As `cc -MD -MP` would. The targets keep their spelling, since build tools match them by name.
void write_depfile(const std::filesystem::path& file, const std::vector<std::filesystem::path>& targets,
                   const std::vector<std::filesystem::path>& inputs);

// Makes the file if need be, and leaves its contents alone.
void touch(const std::filesystem::path& file);

}  // namespace adtool
