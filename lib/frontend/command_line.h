// How the front end calls Clang.
#pragma once

#include "adtool/frontend/parse.h"

namespace adtool::frontend {

// Whether the model is CUDA, and there is a toolkit for it. Without one, its plain functions are read as C++.
bool reads_as_cuda(const Request& request);

// Parses `file` in the model's language, with the request's flags, and then the `extra` ones.
std::vector<std::string> command_line(const Request& request, const std::filesystem::path& file,
                                      std::vector<std::string> extra);

}  // namespace adtool::frontend
