// The one stream on the one device, errors of the CUDA runtime, and the report of a bad index.
#pragma once

#include <cuda_runtime_api.h>

#include <cstddef>
#include <cstdint>

#include "ad/tensor.h"

namespace ad::detail::cuda {

[[noreturn]] void throw_error(const char* name, cudaError_t status);

inline void check(const char* name, cudaError_t status) {
  if (status != cudaSuccess) throw_error(name, status);
}

struct BadIndex {
  const char* name;  // in the host's memory, so never a literal of device code; null while there is none
  std::int64_t index;
  std::int64_t position;  // among the indices
  std::int64_t size;
};

// Kernels race for `claimed`, on the device, and the winner fills `report`, which is in the host's memory so
// that looking at it costs no copy.
struct BadIndexSlot {
  int* claimed;
  BadIndex* report;
};

struct Context {
  cudaStream_t stream;
  int multiprocessors;
  BadIndexSlot bad_index;
};

const Context& context();

bool is_capturing();

struct LaunchOptions {
  bool waits = false;  // the kernel calls Predecessor::wait, so it may start early
  std::size_t shared_bytes = 0;
};

void launch_kernel(const char* name, const void* kernel, std::int64_t blocks, dim3 threads,
                   const void** arguments, const LaunchOptions& options);

// Waits for the stream, then throws if a kernel failed or met a bad index.
void wait_for_stream(const char* name);

// Working memory, which may be dropped as soon as the work that uses it is queued. It is a tensor so that the
// memory statistics count it.
class Scratch {
 public:
  explicit Scratch(std::size_t bytes);

  template <class T = void>
  [[nodiscard]] T* data() const {
    return static_cast<T*>(data_);
  }

 private:
  Tensor storage_;
  void* data_ = nullptr;
};

constexpr std::int64_t ceil_div(std::int64_t a, std::int64_t b) {
  return (a + b - 1) / b;
}

// Whether all can be accessed 16 bytes at a time. Null passes.
template <class... Pointers>
bool aligned(Pointers... pointers) {
  return (reinterpret_cast<std::uintptr_t>(pointers) | ...) % 16 == 0;
}

}  // namespace ad::detail::cuda
