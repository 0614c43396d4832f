// How the front end calls Clang.
#pragma once

#include <cstdint>

#include "adtool/frontend/parse.h"

namespace adtool::frontend {

enum class Language : std::uint8_t { kCpp, kCuda };

// Parses `file` as C++20 with the request's flags, and then the `extra` ones.
std::vector<std::string> command_line(const Request& request, const std::filesystem::path& file,
                                      std::vector<std::string> extra, Language language = Language::kCpp);

}  // namespace adtool::frontend
