#include "cuda/device_memory.h"

#include <cstdlib>
#include <iterator>
#include <string_view>

#include "cuda/context.h"

namespace ad::detail::cuda {
namespace {

bool caching_is_on() {
  const char* setting = std::getenv("AD_CUDA_CACHE");
  return setting == nullptr || std::string_view(setting) != "0";
}

}  // namespace

std::byte* DeviceMemory::Pool::acquire(std::size_t bytes) {
  void* segment = nullptr;
  const cudaError_t status = cudaMalloc(&segment, bytes);
  if (status == cudaErrorMemoryAllocation) {
    cudaGetLastError();
    return nullptr;
  }
  check("allocate", status);
  memory_.segments_.emplace(static_cast<std::byte*>(segment), this);
  return static_cast<std::byte*>(segment);
}

// cudaFree waits for queued work. It fails only if that work did, which the next call reports, or at exit.
void DeviceMemory::Pool::give_back(std::byte* segment) {
  memory_.segments_.erase(segment);
  cudaFree(segment);
}

DeviceMemory::DeviceMemory() : caches_(caching_is_on()) {}

void* DeviceMemory::allocate(std::size_t bytes) {
  const std::lock_guard lock(mutex_);
  if (used_ != nullptr && user_ == std::this_thread::get_id()) return used_->cache_.allocate(bytes);
  return caches_ ? common_.cache_.allocate(bytes) : common_.acquire(bytes);
}

void DeviceMemory::release(void* data, std::size_t bytes) noexcept {
  const std::lock_guard lock(mutex_);
  auto* address = static_cast<std::byte*>(data);
  Pool* pool = pools_.empty() ? &common_ : std::prev(segments_.upper_bound(address))->second;
  if (pool == &common_ && !caches_) return common_.give_back(address);
  pool->cache_.release(address, bytes);
  drop_if_spent(pool);
}

void DeviceMemory::trim() {
  const std::lock_guard lock(mutex_);
  common_.cache_.trim();
}

DeviceMemory::Pool* DeviceMemory::new_pool() {
  const std::lock_guard lock(mutex_);
  return &pools_.emplace_back(*this);
}

void DeviceMemory::use(Pool* pool) {
  const std::lock_guard lock(mutex_);
  used_ = pool;
  user_ = std::this_thread::get_id();
}

void DeviceMemory::retire(Pool* pool) {
  const std::lock_guard lock(mutex_);
  pool->is_retired_ = true;
  drop_if_spent(pool);
}

// Freeing would end a capture, so then it waits for a later release.
void DeviceMemory::drop_if_spent(Pool* pool) {
  if (pools_.empty() || used_ != nullptr) return;
  if (pool->is_retired_) pool->cache_.trim();
  pools_.remove_if([](const Pool& each) { return each.is_retired_ && each.cache_.reserved() == 0; });
}

}  // namespace ad::detail::cuda
