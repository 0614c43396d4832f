// Makes it show when code reads memory that it never wrote or has freed, or writes outside a tensor.
#pragma once

#include <optional>
#include <string>

#include "ad/device.h"

namespace ad::detail::verify {

class GuardingBackend;

// While one lives, new and freed storage on the device is full of NaN, and so is a guard zone at each end.
// They may nest, and tensors may outlive them. The first for a device must not be made under a Substitution.
class GuardedMemory {
 public:
  explicit GuardedMemory(Device device);
  GuardedMemory(const GuardedMemory&) = delete;
  GuardedMemory& operator=(const GuardedMemory&) = delete;
  ~GuardedMemory();

  // Waits for the device. If a guard zone has changed since the last call, says how: "wrote past the end of a
  // tensor of 60 bytes".
  [[nodiscard]] std::optional<std::string> breach();

 private:
  GuardingBackend& backend_;
};

}  // namespace ad::detail::verify
