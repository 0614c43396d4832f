// Changes to source text that leave every line where it is.
#pragma once

#include <cstddef>
#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "adtool/ir/text.h"

namespace adtool {

struct Edit {
  std::size_t begin, end;
  std::string text;  // without a line break
};

using Edits = std::map<std::filesystem::path, std::vector<Edit>>;

// Edits at one place keep their order. One inside a replaced range is dropped.
std::string edited(const std::string& text, std::vector<Edit> edits);

using ir::string_literal;

}  // namespace adtool
