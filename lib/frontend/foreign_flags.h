// Reads a command line of GCC, Clang or nvcc, and keeps what changes the meaning of the source.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace adtool::frontend {

struct ForeignCommand {
  std::filesystem::path directory;  // that it runs in
  std::string compiler;             // may be empty
  std::vector<std::string> arguments;
};

// Flags that GCC and Clang both take, as far as the command's own compiler does, with absolute paths, and
// host::kCompilerFlag. Throws std::runtime_error if a response file cannot be read.
std::vector<std::string> translate_flags(const ForeignCommand& command, const std::filesystem::path& model);

}  // namespace adtool::frontend
