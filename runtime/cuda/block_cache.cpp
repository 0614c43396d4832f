#include "cuda/block_cache.h"

#include <algorithm>
#include <iterator>
#include <limits>

namespace ad::detail::cuda {
namespace {

constexpr std::size_t kMebibyte = std::size_t{1} << 20;
constexpr std::size_t kPage = 2 * kMebibyte;
constexpr std::size_t kSmallSegment = 8 * kMebibyte;
constexpr std::size_t kLeastLargeSegment = 32 * kMebibyte;

std::size_t round_up(std::size_t bytes, std::size_t unit) {
  return (bytes + unit - 1) / unit * unit;
}

}  // namespace

std::byte* BlockPool::take(std::size_t bytes) {
  const auto fit = free_by_size_.lower_bound({bytes, nullptr});
  if (fit == free_by_size_.end()) return nullptr;
  const auto [found, address] = *fit;
  free_by_size_.erase(fit);
  const auto block = blocks_.find(address);
  block->second.bytes = bytes;
  block->second.is_free = false;
  if (found > bytes) {
    blocks_.emplace_hint(std::next(block), address + bytes, Block{found - bytes, true, false});
    free_by_size_.emplace(found - bytes, address + bytes);
  }
  return address;
}

bool BlockPool::ends_segment(Blocks::const_iterator block) const {
  const auto next = std::next(block);
  return next == blocks_.end() || next->second.starts_segment;
}

void BlockPool::put(std::byte* address) {
  auto block = blocks_.find(address);
  if (const auto next = std::next(block); !ends_segment(block) && next->second.is_free) {
    free_by_size_.erase({next->second.bytes, next->first});
    block->second.bytes += next->second.bytes;
    blocks_.erase(next);
  }
  if (!block->second.starts_segment && std::prev(block)->second.is_free) {
    const auto previous = std::prev(block);
    free_by_size_.erase({previous->second.bytes, previous->first});
    previous->second.bytes += block->second.bytes;
    blocks_.erase(block);
    block = previous;
  }
  block->second.is_free = true;
  free_by_size_.emplace(block->second.bytes, block->first);
}

void BlockPool::add_segment(std::byte* address, std::size_t bytes) {
  blocks_.emplace(address, Block{bytes, true, true});
  free_by_size_.emplace(bytes, address);
}

std::size_t BlockPool::give_back_free_segments(SegmentSource& source) {
  std::size_t total = 0;
  for (auto entry = free_by_size_.begin(); entry != free_by_size_.end();) {
    const auto block = blocks_.find(entry->second);
    if (!block->second.starts_segment || !ends_segment(block)) {
      ++entry;
      continue;
    }
    source.give_back(block->first);
    total += block->second.bytes;
    blocks_.erase(block);
    entry = free_by_size_.erase(entry);
  }
  return total;
}

std::byte* BlockCache::allocate(std::size_t bytes) {
  if (bytes > std::numeric_limits<std::size_t>::max() / 2) return nullptr;
  bytes = round_up(bytes, kGranule);
  return bytes <= kSmallLimit ? take_small(bytes) : take_large(bytes);
}

void BlockCache::release(std::byte* address, std::size_t bytes) {
  bytes = round_up(bytes, kGranule);
  if (bytes <= kSmallLimit) {
    recent_[bytes / kGranule].push_back(address);
  } else {
    large_.put(address);
  }
}

void BlockCache::trim() {
  flush_recent();
  reserved_ -= small_.give_back_free_segments(source_) + large_.give_back_free_segments(source_);
}

std::byte* BlockCache::take_small(std::size_t bytes) {
  if (auto& recent = recent_[bytes / kGranule]; !recent.empty()) {
    std::byte* address = recent.back();
    recent.pop_back();
    return address;
  }
  if (std::byte* address = small_.take(bytes)) return address;
  flush_recent();
  if (std::byte* address = small_.take(bytes)) return address;
  return grow(small_, kSmallSegment, bytes);
}

std::byte* BlockCache::take_large(std::size_t bytes) {
  if (std::byte* address = large_.take(bytes)) return address;
  return grow(large_, std::max(kLeastLargeSegment, round_up(bytes, kPage)), bytes);
}

std::byte* BlockCache::grow(BlockPool& pool, std::size_t segment_bytes, std::size_t bytes) {
  std::byte* segment = source_.acquire(segment_bytes);
  if (segment == nullptr) {
    trim();
    segment_bytes = round_up(bytes, kPage);
    segment = source_.acquire(segment_bytes);
    if (segment == nullptr) return nullptr;
  }
  reserved_ += segment_bytes;
  pool.add_segment(segment, segment_bytes);
  return pool.take(bytes);
}

void BlockCache::flush_recent() {
  for (auto& recent : recent_) {
    for (std::byte* address : recent) small_.put(address);
    recent.clear();
  }
}

}  // namespace ad::detail::cuda
