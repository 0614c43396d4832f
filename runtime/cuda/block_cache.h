// The bookkeeping of the caching allocator: hands out parts of large segments and keeps what is given back.
// It never touches the memory that it deals in, so it runs and is tested without a GPU.
#pragma once

#include <array>
#include <cstddef>
#include <map>
#include <set>
#include <utility>
#include <vector>

namespace ad::detail::cuda {

// Where segments come from. `acquire` returns null when there is no memory left.
class SegmentSource {
 public:
  virtual ~SegmentSource() = default;
  virtual std::byte* acquire(std::size_t bytes) = 0;
  virtual void give_back(std::byte* segment) = 0;
};

// Best fit over segments, with free neighbours joined.
class BlockPool {
 public:
  std::byte* take(std::size_t bytes);
  void put(std::byte* address);
  void add_segment(std::byte* address, std::size_t bytes);
  // Returns the number of bytes given back.
  std::size_t give_back_free_segments(SegmentSource& source);

 private:
  struct Block {
    std::size_t bytes;
    bool is_free;
    bool starts_segment;
  };
  using Blocks = std::map<std::byte*, Block>;

  [[nodiscard]] bool ends_segment(Blocks::const_iterator block) const;

  Blocks blocks_;
  std::set<std::pair<std::size_t, std::byte*>> free_by_size_;
};

class BlockCache {
 public:
  static constexpr std::size_t kGranule = 512;

  explicit BlockCache(SegmentSource& source) : source_(source) {}

  // Null if the source is exhausted even after `trim`. `bytes` is positive, and the same in both calls.
  std::byte* allocate(std::size_t bytes);
  void release(std::byte* address, std::size_t bytes);
  // Gives back every segment of which nothing is in use.
  void trim();

  [[nodiscard]] std::size_t reserved() const { return reserved_; }

 private:
  // Small blocks have segments of their own, so that a long-lived one never pins a large segment.
  static constexpr std::size_t kSmallLimit = std::size_t{1} << 20;

  std::byte* take_small(std::size_t bytes);
  std::byte* take_large(std::size_t bytes);
  std::byte* grow(BlockPool& pool, std::size_t segment_bytes, std::size_t bytes);
  void flush_recent();

  SegmentSource& source_;
  BlockPool small_;
  BlockPool large_;
  // Released small blocks by exact size: a repeated step finds its blocks here without a search.
  std::array<std::vector<std::byte*>, kSmallLimit / kGranule + 1> recent_;
  std::size_t reserved_ = 0;
};

}  // namespace ad::detail::cuda
