// Adds the #line directives that attribute generated code to the model.
#pragma once

#include <filesystem>
#include <string>

#include "adtool/ir/module.h"
#include "emit/line_marks.h"

namespace adtool::emit {

// Only adds whole lines. `path` is where the code will lie, and gets the lines that are outside all spans.
std::string with_line_directives(const Unmarked& formatted, const std::filesystem::path& path,
                                 const ir::Module& module);

}  // namespace adtool::emit
