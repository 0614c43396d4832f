// A file that Clang read for a model.
#pragma once

#include <filesystem>

namespace adtool::frontend {

struct Input {
  std::filesystem::path path;  // absolute
  bool is_system;
};

}  // namespace adtool::frontend
