// Times several ways to do one piece of work on the stream.
#pragma once

#include <functional>

namespace ad::detail::cuda {

// `run(i)` queues candidate i, or returns false. The first wins unless another is clearly faster. It waits
// for the device.
int race(int count, const std::function<bool(int)>& run);

}  // namespace ad::detail::cuda
