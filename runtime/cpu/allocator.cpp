#include "cpu/allocator.h"

#include <sys/mman.h>

#include <algorithm>
#include <bit>
#include <cstdint>
#include <cstdlib>
#include <mutex>
#include <utility>

#include "tensor/errors.h"

namespace ad::detail::cpu {
namespace {

// AddressSanitizer sees an overrun only of a block that has its exact size, and a stale pointer only to a
// freed one.
#if defined(__SANITIZE_ADDRESS__)
constexpr bool kCaches = false;
#elif defined(__has_feature)
constexpr bool kCaches = !__has_feature(address_sanitizer);
#else
constexpr bool kCaches = true;
#endif

constexpr std::size_t kAlignment = 64;
constexpr std::size_t kHugePage = std::size_t{2} << 20;
constexpr int kClassBits = 3;  // eight sizes to each power of two
constexpr int kClasses = 64 << kClassBits;
// Shapes that keep changing fill many classes. The cache is dropped when it outgrows the peak use by this
// much.
constexpr std::size_t kSlackBytes = std::size_t{256} << 20;

int class_of(std::size_t bytes) {
  const std::size_t last = std::max(bytes, kAlignment) - 1;
  const int shift = static_cast<int>(std::bit_width(last)) - 1 - kClassBits;
  return (shift << kClassBits) + static_cast<int>((last >> shift) - (1 << kClassBits));
}

std::size_t size_of(int size_class) {
  return std::size_t((1 << kClassBits) + size_class % (1 << kClassBits) + 1) << (size_class >> kClassBits);
}

void* allocate_aligned(std::size_t alignment, std::size_t bytes) {
  void* data = nullptr;
  return posix_memalign(&data, alignment, bytes) == 0 ? data : nullptr;
}

void* allocate_new(std::size_t bytes) {
  if (bytes < kHugePage) return allocate_aligned(kAlignment, bytes);
  void* data = allocate_aligned(kHugePage, bytes);
#ifdef MADV_HUGEPAGE
  if (data != nullptr) madvise(data, bytes, MADV_HUGEPAGE);
#endif
  return data;
}

class Cache {
 public:
  void* allocate(int size_class) {
    const std::size_t bytes = size_of(size_class);
    const std::lock_guard lock(mutex_);
    void* data = free_[size_class];
    if (data != nullptr) {
      free_[size_class] = free_[size_class]->next;
      cached_ -= bytes;
    } else {
      if (cached_ > peak_ + kSlackBytes) drop();
      data = allocate_new(bytes);
      if (data == nullptr) {
        drop();
        data = allocate_new(bytes);
        if (data == nullptr) return nullptr;
      }
    }
    used_ += bytes;
    peak_ = std::max(peak_, used_);
    return data;
  }

  void release(void* data, int size_class) {
    const std::lock_guard lock(mutex_);
    free_[size_class] = new (data) Block{free_[size_class]};
    used_ -= size_of(size_class);
    cached_ += size_of(size_class);
  }

  void clear() {
    const std::lock_guard lock(mutex_);
    drop();
    peak_ = used_;
  }

 private:
  struct Block {
    Block* next;
  };

  void drop() {
    for (Block*& block : free_) {
      while (block != nullptr) std::free(std::exchange(block, block->next));
    }
    cached_ = 0;
  }

  std::mutex mutex_;
  Block* free_[kClasses] = {};  // the most recently released first, as it is the likeliest to be in a cache
  std::size_t used_ = 0;
  std::size_t peak_ = 0;
  std::size_t cached_ = 0;
};

Cache& cache() {
  static auto* const instance = new Cache;
  return *instance;
}

}  // namespace

void* allocate_cached(std::size_t bytes) {
  return kCaches ? cache().allocate(class_of(bytes)) : allocate_aligned(kAlignment, bytes);
}

void release_cached(void* data, std::size_t bytes) noexcept {
  if (kCaches) {
    cache().release(data, class_of(bytes));
  } else {
    std::free(data);
  }
}

void release_cache() {
  cache().clear();
}

Scratch::Scratch(std::size_t bytes) : bytes_(bytes) {
  if (bytes == 0) return;
  data_ = allocate_cached(bytes);
  if (data_ == nullptr) fail({"out of memory: a kernel needs ", bytes, " bytes on cpu to work in"});
}

Scratch::~Scratch() {
  if (data_ != nullptr) release_cached(data_, bytes_);
}

}  // namespace ad::detail::cpu
