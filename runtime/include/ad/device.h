// The devices that tensors live on, with their settings and memory statistics.
#pragma once

#include <cstddef>
#include <cstdint>

namespace ad {

enum class Device : std::uint8_t { kCpu, kCuda };
using enum Device;

// "cpu" or "cuda".
const char* name_of(Device device);

// Whether this build supports the device and this machine has one.
bool is_available(Device device);

// Where factories put a tensor when no device is given: the CPU at first.
Device default_device();
void set_default_device(Device device);

// Waits for all queued work, and throws if any of it failed.
void synchronize(Device device = default_device());

// When set, CUDA kernels give the same bits from run to run, at some cost. CPU kernels always do.
bool deterministic();
void set_deterministic(bool enabled);

// Bytes held by live tensors, now and at the most since the last reset.
std::size_t memory_allocated(Device device = default_device());
std::size_t max_memory_allocated(Device device = default_device());
void reset_peak_memory_stats(Device device = default_device());

// Gives the memory that is kept for reuse back to the system.
void empty_cache(Device device = default_device());

}  // namespace ad
