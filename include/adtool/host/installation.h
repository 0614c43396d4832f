// Where the tool finds the files that come with it: beside its own executable, and nowhere else.
#pragma once

#include <filesystem>

namespace adtool::host {

const std::filesystem::path& executable();

// The folder above the executable's. An installation and the build tree are laid out alike below it.
std::filesystem::path installation_root();

// The real path of a file or folder below the root. Throws std::runtime_error if it is missing.
std::filesystem::path installed(const std::filesystem::path& name);

}  // namespace adtool::host
