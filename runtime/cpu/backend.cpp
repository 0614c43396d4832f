#include "cpu/backend.h"

#include <cstring>

#include "cpu/allocator.h"

namespace ad::detail {
namespace cpu {

void* CpuBackend::allocate(std::size_t bytes) {
  return allocate_cached(bytes);
}

void CpuBackend::release(void* data, std::size_t bytes) noexcept {
  release_cached(data, bytes);
}

void CpuBackend::empty_cache() {
  release_cache();
}

void CpuBackend::upload(void* device, const void* host, std::size_t bytes) {
  std::memcpy(device, host, bytes);
}

void CpuBackend::download(void* host, const void* device, std::size_t bytes) {
  std::memcpy(host, device, bytes);
}

void CpuBackend::synchronize() {}

}  // namespace cpu

Backend& cpu_backend() {
  static auto* const backend = new cpu::CpuBackend;
  return *backend;
}

}  // namespace ad::detail
