// Launching kernels, and turning a thread's number into coordinates.
#pragma once

#include <cstdint>
#include <limits>
#include <type_traits>

#include "ad/detail/device_code.cuh"
#include "ad/detail/divisor.h"
#include "cuda/context.h"

namespace ad::detail::cuda {

inline constexpr int kWarp = 32;
inline constexpr int kBlock = 256;
inline constexpr std::int64_t kMaxInt32 = std::numeric_limits<std::int32_t>::max();

// A new card can run kernels that were compiled for an old one, in which Predecessor::wait does nothing.
bool kernels_wait();

template <class... Parameters>
void launch(const char* name, void (*kernel)(Predecessor, Parameters...), std::int64_t blocks, dim3 threads,
            const std::type_identity_t<Parameters>&... arguments) {
  const Predecessor predecessor;
  const void* addresses[] = {&predecessor, &arguments...};
  launch_kernel(name, reinterpret_cast<const void*>(kernel), blocks, threads, addresses,
                {.waits = kernels_wait()});
}

// At least `count` threads, which find their numbers with thread_number().
template <class... Parameters>
void launch_threads(const char* name, void (*kernel)(Predecessor, Parameters...), std::int64_t count,
                    const std::type_identity_t<Parameters>&... arguments) {
  launch(name, kernel, ceil_div(count, kBlock), kBlock, arguments...);
}

__device__ inline std::int64_t thread_number() {
  return static_cast<std::int64_t>(blockIdx.x) * kBlock + threadIdx.x;
}

// Divisor32 for any number that is not negative.
class Divisor {
 public:
  Divisor() = default;
  explicit Divisor(std::int64_t divisor) : divisor_(divisor), small_(divisor <= kMaxInt32 ? divisor : 1) {}

  __device__ std::int64_t peel(std::int64_t& number) const {
    if ((number | divisor_) <= kMaxInt32) {
      auto small_number = static_cast<std::uint32_t>(number);
      const std::uint32_t remainder = small_.peel(small_number);
      number = small_number;
      return remainder;
    }
    const std::int64_t remainder = number % divisor_;
    number /= divisor_;
    return remainder;
  }

 private:
  std::int64_t divisor_;
  Divisor32 small_;
};

__device__ inline void report_bad_index(const BadIndexSlot& slot, const BadIndex& bad) {
  if (atomicExch(slot.claimed, 1) != 0) return;
  slot.report->index = bad.index;
  slot.report->position = bad.position;
  slot.report->size = bad.size;
  __threadfence_system();
  slot.report->name = bad.name;
}

}  // namespace ad::detail::cuda
