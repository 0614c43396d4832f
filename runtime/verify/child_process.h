// Runs code that may crash or never end, without harm to the check.
#pragma once

#include <functional>

namespace ad::detail::verify {

enum class Fate { kSucceeded, kFailed, kTimedOut };

// Runs `work` in a copy of this process, with no input or output, for at most `seconds` of processor time.
// Anything but returning true is a failure. Throws std::runtime_error if the copy cannot be made.
Fate run_in_child(int seconds, const std::function<bool()>& work);

}  // namespace ad::detail::verify
