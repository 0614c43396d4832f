// Divides generated code into what the user gets, and what is still generated.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "adtool/driver/generate.h"
#include "edit/names.h"

namespace adtool::edit {

// A macro under which the ejected folder's own header and rest are used, whatever a build has.
constexpr const char* kIgnoreBuilt = "AD_DETAIL_IGNORE_BUILT";

struct Handover {
  std::string header, source;
  std::optional<std::string> rest;  // if only some functions are ejected
};

// Whether `name` is that of a generated function, or of the model's function that one derives from.
bool has_function(const Generated& generated, const std::string& name);
bool has_function_in_source(const Generated& generated, const std::string& name);

// No names means all functions.
Handover hand_over(const Generated& generated, const std::vector<std::string>& ejected, const Names& names);

// How generated code includes the model depends on the flags, and a build has more of those than a person
// gives. So a path from `folder` that `old` has, and that still leads to the same file, is kept.
void keep_includes(std::string& fresh, const std::string& old, const std::filesystem::path& folder,
                   const std::vector<frontend::Input>& inputs);

// The header or the rest of `folder`, as the copy in a build folder that the original then includes.
std::string built_copy(const std::string& text, const std::filesystem::path& folder);

}  // namespace adtool::edit
