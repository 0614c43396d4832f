// Device memory in a saved struct. Failures throw ad::Error.
#pragma once

#include <cuda_runtime_api.h>

#include <cstddef>
#include <memory>
#include <string>

#include "ad/error.h"

namespace ad::detail::launches {

inline void check(const char* name, cudaError_t status) {
  if (status != cudaSuccess) throw Error(std::string(name) + ": " + cudaGetErrorString(status));
}

struct Allocation {
  char* start = nullptr;
  std::size_t bytes = 0;
};

// The driver's function is looked up, so that programs need not link against the driver.
inline Allocation allocation_around(const void* pointer) {
  using Query = int (*)(unsigned long long*, std::size_t*, unsigned long long);
  static const Query query = [] {
    constexpr unsigned kVersion = 12000;
    void* found = nullptr;
    check("cuMemGetAddressRange",
          cudaGetDriverEntryPointByVersion("cuMemGetAddressRange", &found, kVersion, cudaEnableDefault));
    return reinterpret_cast<Query>(found);
  }();
  const auto address = reinterpret_cast<unsigned long long>(pointer);
  unsigned long long start = 0;
  std::size_t bytes = 0;
  if (query(&start, &bytes, address) != 0) return {};
  return {const_cast<char*>(static_cast<const char*>(pointer)) - (address - start), bytes};
}

}  // namespace ad::detail::launches

namespace ad::cuda {

// Memory on the device. Freeing it waits for the work that uses it.
template <class T>
class Buffer {
 public:
  // Zeros, for every stream.
  T* allocate(std::size_t bytes, bool is_managed = false) {
    reserve(bytes, is_managed);
    if (bytes > 0) detail::launches::check("cudaMemset", cudaMemset(data_, 0, bytes));
    detail::launches::check("cudaMemset", cudaStreamSynchronize(nullptr));
    return data_;
  }

  // Copies the whole allocation that `pointer` lies in. data() is then the same place in the copy.
  void snapshot(const T* pointer, cudaStream_t stream) {
    const detail::launches::Allocation whole = detail::launches::allocation_around(pointer);
    if (pointer != nullptr && whole.start == nullptr)
      throw Error("Buffer: a kernel reads memory that CUDA did not allocate, and it is overwritten");
    reserve(whole.bytes, false);
    if (whole.bytes == 0) return;
    detail::launches::check("Buffer",
                            cudaMemcpyAsync(data_, whole.start, whole.bytes, cudaMemcpyDefault, stream));
    data_ = reinterpret_cast<T*>(reinterpret_cast<char*>(data_) +
                                 (reinterpret_cast<const char*>(pointer) - whole.start));
  }

  [[nodiscard]] T* data() const { return data_; }

 private:
  void reserve(std::size_t bytes, bool is_managed) {
    void* memory = nullptr;
    if (bytes > 0)
      detail::launches::check("Buffer",
                              is_managed ? cudaMallocManaged(&memory, bytes) : cudaMalloc(&memory, bytes));
    memory_.reset(memory, cudaFree);
    data_ = static_cast<T*>(memory);
  }

  std::shared_ptr<void> memory_;
  T* data_ = nullptr;
};

}  // namespace ad::cuda
