// Where the tool finds the files that come with it.
#pragma once

#include <filesystem>

namespace adtool {

// The folder that holds <ad/ad.h>.
std::filesystem::path runtime_include_directory();

}  // namespace adtool
