// device_faults.h for a build without CUDA.
#include "device_faults.h"

namespace ad::detail::verify {

std::optional<std::string> device_fault(Device /*device*/) {
  return std::nullopt;
}

void hold_back_stream(Device /*device*/) {}

bool leaves_stream_unjoined(Device /*device*/, const std::function<void()>& /*work*/) {
  return false;
}

std::size_t free_device_bytes(Device /*device*/) {
  return 0;
}

}  // namespace ad::detail::verify
