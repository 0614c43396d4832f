// Checks what each operator leaves behind for NaN.
#pragma once

namespace ad::detail {

// Starts to, for the rest of the program, if the environment sets AD_STOP_AT_NAN. Returns whether it did.
bool watch_tensors_if_asked() noexcept;

}  // namespace ad::detail
