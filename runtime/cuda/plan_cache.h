// Keeps the plans that NVIDIA's libraries make for a problem, which cost far more than running them.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <map>

namespace ad::detail::cuda {

// The caller holds a lock for as long as it uses a plan.
template <std::size_t kKeySize, class Plan>
class PlanCache {
 public:
  using Key = std::array<std::int64_t, kKeySize>;

  explicit PlanCache(std::size_t capacity) : capacity_(capacity) {}

  template <class Make>
  Plan& find_or_make(const Key& key, Make make) {
    auto found = entries_.find(key);
    if (found == entries_.end()) {
      if (entries_.size() >= capacity_) forget_stale();
      found = entries_.emplace(key, Entry{make(), 0}).first;
    }
    found->second.last_use = ++clock_;
    return found->second.plan;
  }

 private:
  struct Entry {
    Plan plan;
    std::uint64_t last_use;
  };

  // Drops the half that was used longest ago.
  void forget_stale() {
    std::map<std::uint64_t, typename std::map<Key, Entry>::iterator> by_age;
    for (auto entry = entries_.begin(); entry != entries_.end(); ++entry)
      by_age[entry->second.last_use] = entry;
    for (const auto& [last_use, entry] : by_age) {
      if (entries_.size() > capacity_ / 2) entries_.erase(entry);
    }
  }

  std::size_t capacity_;
  std::uint64_t clock_ = 0;
  std::map<Key, Entry> entries_;
};

}  // namespace ad::detail::cuda
