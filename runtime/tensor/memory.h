// The storage of tensors, counted for each device.
#pragma once

#include <cstddef>

#include "ad/tensor.h"

namespace ad::detail {

// Null for no bytes. `purpose` gives the device, and is named if memory is exhausted.
void* acquire_memory(const Spec& purpose, std::size_t bytes);
void release_memory(Device device, void* data, std::size_t bytes) noexcept;

}  // namespace ad::detail
