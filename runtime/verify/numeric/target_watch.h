// Looks at the targets that reach the kernel of the cross entropy.
#pragma once

#include <cstdint>
#include <functional>
#include <set>

#include "ad/device.h"

namespace ad::detail::verify {

struct TargetsSeen {
  std::set<std::int64_t> ignore_indices;
  std::int64_t ignored = 0;
};

// Adds to `seen` as `work` runs.
void watch_targets(Device device, TargetsSeen& seen, const std::function<void()>& work);

}  // namespace ad::detail::verify
