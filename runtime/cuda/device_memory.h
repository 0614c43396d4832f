// The device's memory: one cache for all ordinary work, and one for each graph, whose replays write to blocks
// that no tensor holds.
#pragma once

#include <list>
#include <map>
#include <mutex>
#include <thread>

#include "cuda/block_cache.h"

namespace ad::detail::cuda {

class DeviceMemory {
 public:
  class Pool;

  DeviceMemory();

  void* allocate(std::size_t bytes);
  void release(void* data, std::size_t bytes) noexcept;
  void trim();

  Pool* new_pool();
  // This thread allocates from `pool` until it passes null.
  void use(Pool* pool);
  // The pool goes once its last block is released.
  void retire(Pool* pool);

  class Pool final : private SegmentSource {
   public:
    explicit Pool(DeviceMemory& memory) : memory_(memory) {}

   private:
    friend class DeviceMemory;

    std::byte* acquire(std::size_t bytes) override;
    void give_back(std::byte* segment) override;

    DeviceMemory& memory_;
    BlockCache cache_{*this};
    bool is_retired_ = false;
  };

 private:
  void drop_if_spent(Pool* pool);

  bool caches_;
  std::mutex mutex_;
  Pool common_{*this};
  std::list<Pool> pools_;
  std::map<std::byte*, Pool*> segments_;
  Pool* used_ = nullptr;
  std::thread::id user_;
};

}  // namespace ad::detail::cuda
