// Finds which sizes of a call may change, and which others must follow them, as rows follow batch and length.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <vector>

#include "variants.h"

namespace ad::detail::verify {

// Dimensions of equal size are taken to be the same dimension.
class SizePlan {
 public:
  SizePlan(const FusionInputs& inputs, const std::function<bool(const SizeMap&)>& is_valid);

  // The sizes that are free to change, each with a small prime of its own.
  [[nodiscard]] const SizeMap& primes() const { return primes_; }
  // Those that the reference lets no one change, or that equal an integer argument, which may stand for them.
  [[nodiscard]] std::vector<std::int64_t> fixed() const;
  // Every size of the call, given new values for some free ones.
  [[nodiscard]] SizeMap complete(const SizeMap& chosen) const;

 private:
  void let_multiples_follow(std::int64_t free);

  SizeMap primes_;
  std::map<std::int64_t, std::vector<std::int64_t>> factors_;  // by size: the free sizes that it follows
  std::vector<std::int64_t> pinned_;
};

}  // namespace ad::detail::verify
