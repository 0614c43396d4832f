// Finds what hand-written CUDA code can get wrong without an exception. On the CPU these do nothing.
#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <string>

#include "ad/device.h"

namespace ad::detail::verify {

// Waits for every stream, and gives the error of a launch or a kernel that failed since the last call.
std::optional<std::string> device_fault(Device device);

// Stalls the runtime's stream for a moment. Work on a stream that does not wait for it then runs too early.
void hold_back_stream(Device device);

// Whether `work` branches off to a stream that the runtime's never waits for. The work is captured and not
// run, and the answer is no if it cannot be captured.
bool leaves_stream_unjoined(Device device, const std::function<void()>& work);

// Zero for the CPU.
std::size_t free_device_bytes(Device device);

}  // namespace ad::detail::verify
