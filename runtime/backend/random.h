// Counter-based random numbers: a function of a key and a position, and so the same on both devices.
#pragma once

#include <cmath>
#include <cstdint>

#include "ad/detail/host_device.h"

namespace ad::detail {

// SplitMix64's output at `position` of the stream that starts from `key`.
AD_HOST_DEVICE std::uint64_t random_bits(std::uint64_t key, std::uint64_t position) {
  std::uint64_t bits = key + (position + 1) * 0x9e3779b97f4a7c15U;
  bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9U;
  bits = (bits ^ (bits >> 27)) * 0x94d049bb133111ebU;
  return bits ^ (bits >> 31);
}

// On [0, 1).
AD_HOST_DEVICE double random_uniform(std::uint64_t key, std::uint64_t position) {
  return static_cast<double>(static_cast<std::int64_t>(random_bits(key, position) >> 11)) * 0x1p-53;
}

// The normal variates at positions 2 `pair` and 2 `pair` + 1, by the Box-Muller transform.
AD_HOST_DEVICE void random_normal_pair(std::uint64_t key, std::uint64_t pair, double& even, double& odd) {
  const double radius = std::sqrt(-2 * std::log(1 - random_uniform(key, 2 * pair)));
  const double angle = 6.283185307179586477 * random_uniform(key, 2 * pair + 1);
  even = radius * std::cos(angle);
  odd = radius * std::sin(angle);
}

AD_HOST_DEVICE bool dropout_keeps(std::uint64_t key, std::uint64_t position, std::uint64_t threshold) {
  return (random_bits(key, position) >> 32) >= threshold;
}

}  // namespace ad::detail
