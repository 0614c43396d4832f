// The compiler that builds the user's project, and what it says of its target and its standard library.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace adtool::host {

// Names that compiler among a model's flags, in nvcc's spelling. No C++ compiler takes it.
constexpr std::string_view kCompilerFlag = "-ccbin=";

// The one that the flags name, or else CXX, or else the one that built adtool, or else `c++`.
std::vector<std::string> compiler_for(const std::vector<std::string>& flags);

std::vector<std::string> without_compiler(std::vector<std::string> flags);

// The folders that a compiler searches unasked, in order. Its own intrinsics, which lie between the two
// lists, are left out: no other compiler can read them.
struct Platform {
  std::string target;
  std::vector<std::filesystem::path> cpp_folders;
  std::vector<std::filesystem::path> c_folders;
};

// Asks the compiler, once for each set of flags that matter. Nothing if it gives no answer.
const std::optional<Platform>& platform_for(const std::vector<std::string>& flags);

}  // namespace adtool::host
