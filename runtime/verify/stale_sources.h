// Finds out whether a check program is older than its sources.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "ad/detail/verify/check.h"

namespace ad::detail::verify {

// In lowercase hexadecimal, as CMake and `sha256sum` give it.
std::string sha256(std::string_view bytes);

// Says which file has changed and what to do, or is empty. A file that is not on this machine has not
// changed.
std::string staleness(std::span<const Source> sources);

}  // namespace ad::detail::verify
