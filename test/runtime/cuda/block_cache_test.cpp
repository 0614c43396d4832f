#include "cuda/block_cache.h"

#include <doctest/doctest.h>

#include <algorithm>
#include <cstdlib>
#include <iterator>
#include <map>
#include <memory>
#include <random>
#include <vector>

namespace {

using ad::detail::cuda::BlockCache;

constexpr std::size_t kMebibyte = std::size_t{1} << 20;

// Cuts segments edge to edge from one untouched buffer, so that joining blocks across segments would show.
class Arena : public ad::detail::cuda::SegmentSource {
 public:
  explicit Arena(std::size_t capacity)
      : capacity_(capacity), memory_(static_cast<std::byte*>(std::malloc(capacity)), &std::free) {}

  std::byte* acquire(std::size_t bytes) override {
    ++requests_;
    std::byte* next = memory_.get();
    for (const auto& [address, size] : segments_) {
      if (static_cast<std::size_t>(address - next) >= bytes) break;
      next = address + size;
    }
    if (static_cast<std::size_t>(next - memory_.get()) + bytes > capacity_) return nullptr;
    segments_[next] = bytes;
    return next;
  }

  void give_back(std::byte* segment) override { CHECK(segments_.erase(segment) == 1); }

  [[nodiscard]] bool holds_in_one_segment(std::byte* address, std::size_t bytes) const {
    const auto after = segments_.upper_bound(address);
    return after != segments_.begin() &&
           address + bytes <= std::prev(after)->first + std::prev(after)->second;
  }
  [[nodiscard]] bool empty() const { return segments_.empty(); }
  [[nodiscard]] int requests() const { return requests_; }

 private:
  std::size_t capacity_;
  std::unique_ptr<std::byte, decltype(&std::free)> memory_;
  std::map<std::byte*, std::size_t> segments_;
  int requests_ = 0;
};

std::size_t random_size(std::mt19937& random) {
  return 1 + random() % (std::size_t{1} << (4 + random() % 22));
}

}  // namespace

TEST_CASE("live blocks never overlap or span segments, and all memory comes back") {
  Arena arena(1024 * kMebibyte);
  BlockCache cache(arena);
  std::mt19937 random(1);
  std::map<std::byte*, std::size_t> live;
  for (int step = 0; step < 20000; ++step) {
    if (live.size() > random() % 100) {
      const auto block = std::next(live.begin(), static_cast<std::ptrdiff_t>(random() % live.size()));
      cache.release(block->first, block->second);
      live.erase(block);
      continue;
    }
    if (step % 500 == 0) cache.trim();
    const std::size_t bytes = random_size(random);
    std::byte* address = cache.allocate(bytes);
    REQUIRE(arena.holds_in_one_segment(address, bytes));
    const auto [block, is_new] = live.emplace(address, bytes);
    REQUIRE(is_new);
    if (block != live.begin()) REQUIRE(std::prev(block)->first + std::prev(block)->second <= address);
    if (std::next(block) != live.end()) REQUIRE(address + bytes <= std::next(block)->first);
  }
  for (const auto& [address, bytes] : live) cache.release(address, bytes);
  cache.trim();
  CHECK(cache.reserved() == 0);
  CHECK(arena.empty());
}

TEST_CASE("a repeated step stops asking for memory") {
  Arena arena(1024 * kMebibyte);
  BlockCache cache(arena);
  const auto step = [&] {
    std::mt19937 random(2);
    std::vector<std::pair<std::byte*, std::size_t>> live;
    for (int i = 0; i < 200; ++i) {
      const std::size_t bytes = random_size(random);
      live.emplace_back(cache.allocate(bytes), bytes);
    }
    std::shuffle(live.begin(), live.end(), random);
    for (const auto& [address, bytes] : live) cache.release(address, bytes);
  };
  step();
  step();
  const int requests = arena.requests();
  for (int i = 0; i < 10; ++i) step();
  CHECK(arena.requests() == requests);
}

TEST_CASE("cached segments are given back before an allocation fails") {
  Arena arena(100 * kMebibyte);
  BlockCache cache(arena);
  cache.release(cache.allocate(60 * kMebibyte), 60 * kMebibyte);
  CHECK(cache.allocate(90 * kMebibyte) != nullptr);
  CHECK(cache.allocate(20 * kMebibyte) == nullptr);
  CHECK(cache.allocate(static_cast<std::size_t>(-1)) == nullptr);
  CHECK(cache.allocate(6 * kMebibyte) != nullptr);
  CHECK(cache.reserved() == 96 * kMebibyte);
}
