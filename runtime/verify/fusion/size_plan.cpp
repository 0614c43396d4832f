#include "size_plan.h"

#include <algorithm>
#include <array>

namespace ad::detail::verify {
namespace {

constexpr std::array<std::int64_t, 10> kPrimes{5, 7, 11, 13, 17, 19, 23, 29, 31, 37};
// A size may follow a free one twice, where the batch happens to equal the length.
constexpr int kMostPowers = 2;

}  // namespace

SizePlan::SizePlan(const FusionInputs& inputs, const std::function<bool(const SizeMap&)>& is_valid)
    : pinned_(inputs.integers) {
  for (const Operand& operand : inputs.operands) {
    const Spec spec = operand.described();
    for (const std::int64_t size : spec.shape) {
      if (size > 1) factors_.try_emplace(size);
    }
  }
  std::vector<std::int64_t> sizes;
  for (const auto& [size, factors] : factors_) {
    if (std::ranges::count(pinned_, size) == 0) sizes.push_back(size);
  }
  std::size_t next = 0;
  for (const std::int64_t size : sizes) {
    if (next < kPrimes.size() && kPrimes[next] == size) ++next;
    if (next == kPrimes.size()) break;
    SizePlan trial = *this;
    trial.primes_[size] = kPrimes[next];
    trial.factors_[size] = {size};
    for (int power = 0; power <= kMostPowers; ++power) {
      if (is_valid(trial.complete(trial.primes_))) {
        *this = trial;
        ++next;
        break;
      }
      trial.let_multiples_follow(size);
    }
  }
}

void SizePlan::let_multiples_follow(std::int64_t free) {
  for (auto& [size, factors] : factors_) {
    std::int64_t rest = size;
    for (const std::int64_t factor : factors) rest /= factor;
    if (rest % free == 0 && std::ranges::count(pinned_, size) == 0) factors.push_back(free);
  }
}

std::vector<std::int64_t> SizePlan::fixed() const {
  std::vector<std::int64_t> sizes;
  for (const auto& [size, factors] : factors_) {
    if (factors.empty()) sizes.push_back(size);
  }
  return sizes;
}

SizeMap SizePlan::complete(const SizeMap& chosen) const {
  SizeMap sizes;
  for (const auto& [size, factors] : factors_) {
    std::int64_t rest = size;
    std::int64_t product = 1;
    for (const std::int64_t factor : factors) {
      rest /= factor;
      product *= chosen.contains(factor) ? chosen.at(factor) : factor;
    }
    sizes[size] = rest * product;
  }
  return sizes;
}

}  // namespace ad::detail::verify
