#include "tensor/memory.h"

#include <atomic>

#include "backend/backend.h"
#include "tensor/errors.h"

namespace ad {
namespace {

struct Usage {
  std::atomic<std::size_t> current;
  std::atomic<std::size_t> peak;
};

Usage& usage_of(Device device) {
  static Usage usage[2];
  return usage[static_cast<int>(device)];
}

}  // namespace

void* detail::acquire_memory(const Spec& purpose, std::size_t bytes) {
  Backend& backend = backend_of(purpose.device);
  if (bytes == 0) return nullptr;
  void* data = backend.allocate(bytes);
  Usage& usage = usage_of(purpose.device);
  if (data == nullptr) {
    fail({"out of memory: ", purpose, " needs ", bytes, " bytes, and tensors there already hold ",
          usage.current.load()});
  }
  const std::size_t current = usage.current += bytes;
  std::size_t peak = usage.peak;
  while (current > peak && !usage.peak.compare_exchange_weak(peak, current)) {
  }
  return data;
}

void detail::release_memory(Device device, void* data, std::size_t bytes) noexcept {
  if (bytes == 0) return;
  backend_of(device).release(data, bytes);
  usage_of(device).current -= bytes;
}

std::size_t memory_allocated(Device device) {
  return usage_of(device).current;
}

std::size_t max_memory_allocated(Device device) {
  return usage_of(device).peak;
}

void reset_peak_memory_stats(Device device) {
  usage_of(device).peak = memory_allocated(device);
}

void empty_cache(Device device) {
  const detail::Scope scope(__func__);
  detail::backend_of(device).empty_cache();
}

}  // namespace ad
