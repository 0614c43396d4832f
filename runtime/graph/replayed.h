// For the operators whose work changes from call to call in a way that a replay would miss.
#pragma once

#include "ad/device.h"

namespace ad::detail {

// Throws inside a step that a StepGraph will replay. `what` would be the same in every replay.
void refuse_if_replayed(Device device, const char* what);

}  // namespace ad::detail
