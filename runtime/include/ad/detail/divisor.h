// A division that the host prepares and a CUDA kernel carries out.
#pragma once

#include <bit>
#include <cstdint>

#include "ad/detail/host_device.h"

namespace ad::detail::cuda {

// Divides numbers below 2^31 by a multiplication and a shift (Granlund and Montgomery's round-up method).
class Divisor32 {
 public:
  Divisor32() = default;
  explicit Divisor32(std::uint32_t divisor)
      : divisor_(divisor),
        shift_(std::bit_width(divisor - 1)),
        multiplier_((((std::uint64_t{1} << shift_) - divisor) << 32) / divisor + 1) {}

  // Leaves the quotient in `number`, and returns the remainder.
  AD_HOST_DEVICE std::uint32_t peel(std::uint32_t& number) const {
    const auto high = static_cast<std::uint32_t>(std::uint64_t{number} * multiplier_ >> 32);
    const std::uint32_t quotient = (high + number) >> shift_;
    const std::uint32_t remainder = number - quotient * divisor_;
    number = quotient;
    return remainder;
  }

 private:
  std::uint32_t divisor_;
  std::uint32_t shift_;
  std::uint32_t multiplier_;
};

}  // namespace ad::detail::cuda
