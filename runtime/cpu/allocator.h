// Host memory that is kept for reuse, since the page faults of a new buffer cost more than most kernels.
#pragma once

#include <cstddef>

namespace ad::detail::cpu {

// Aligned to a cache line. Null if memory is exhausted.
void* allocate_cached(std::size_t bytes);
void release_cached(void* data, std::size_t bytes) noexcept;
void release_cache();

// A kernel's uninitialised working memory.
class Scratch {
 public:
  explicit Scratch(std::size_t bytes);
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch();

  template <class T>
  T* as() const {
    return static_cast<T*>(data_);
  }

 private:
  void* data_ = nullptr;
  std::size_t bytes_;
};

}  // namespace ad::detail::cpu
