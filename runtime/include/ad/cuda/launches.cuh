// The host's side of a backward pass on the device: launches, and the adjoints of arguments and copies.
// Failures throw ad::Error.
#pragma once

#include <vector>

#include "ad/cuda/buffer.h"
#include "ad/cuda/threads.cuh"

namespace ad::detail::launches {

inline bool is_on_device(const void* pointer) {
  cudaPointerAttributes attributes{};
  check("cudaPointerGetAttributes", cudaPointerGetAttributes(&attributes, pointer));
  return attributes.type == cudaMemoryTypeDevice;
}

template <class To, class From>
__host__ __device__ void add_to(To& to, From term) {
  using Wide = std::conditional_t<sizeof(To) == sizeof(double), double, float>;
  if (static_cast<Wide>(term) != 0) to = static_cast<To>(static_cast<Wide>(to) + static_cast<Wide>(term));
}

template <class To, class From>
__global__ void add_all(To* to, const From* from, std::size_t count) {
  const std::size_t i = std::size_t{blockIdx.x} * blockDim.x + threadIdx.x;
  if (i < count) add_to(to[i], from[i]);
}

template <class To, class From>
void add_on_device(To* to, const From* from, std::size_t count, cudaStream_t stream) {
  constexpr unsigned kThreads = 256;
  const auto blocks = static_cast<unsigned>((count + kThreads - 1) / kThreads);
  if (count > 0) add_all<To, From><<<blocks, kThreads, 0, stream>>>(to, from, count);
  check("add_all", cudaGetLastError());
}

}  // namespace ad::detail::launches

namespace ad::cuda {

inline void check_launch(const char* kernel) {
  detail::launches::check(kernel, cudaGetLastError());
}

inline void wait_for_device() {
  detail::launches::check("cudaDeviceSynchronize", cudaDeviceSynchronize());
}

// The dynamic shared memory of a backward kernel whose forward kernel has `bytes`.
template <class Kernel>
std::size_t doubled(Kernel* kernel, std::size_t bytes) {
  const std::size_t both = 2 * detail::threads::padded(bytes);
  detail::launches::check(
      "twice the forward kernel's shared memory",
      cudaFuncSetAttribute(reinterpret_cast<const void*>(kernel), cudaFuncAttributeMaxDynamicSharedMemorySize,
                           static_cast<int>(both)));
  return both;
}

// The adjoint of an argument that a kernel takes by value.
template <class T>
class Total {
 public:
  Total() { sum_.allocate(sizeof(T)); }

  [[nodiscard]] T* data() const { return sum_.data(); }

  // It waits for the stream.
  [[nodiscard]] T get(cudaStream_t stream) const {
    T value;
    detail::launches::check("Total", cudaMemcpyAsync(&value, data(), sizeof(T), cudaMemcpyDefault, stream));
    detail::launches::check("Total", cudaStreamSynchronize(stream));
    return value;
  }

 private:
  Buffer<T> sum_;
};

// Floats that stand in for an adjoint of 16-bit numbers, in which a long sum would stall.
template <class T>
class WideSum {
 public:
  explicit WideSum(T* adjoint) : adjoint_(adjoint), whole_(detail::launches::allocation_around(adjoint)) {
    sums_.allocate(whole_.bytes / sizeof(T) * sizeof(float));
  }

  [[nodiscard]] float* data() const { return sums_.data() + (adjoint_ - first()); }

  void add_back(cudaStream_t stream) const {
    detail::launches::add_on_device(first(), sums_.data(), whole_.bytes / sizeof(T), stream);
  }

 private:
  [[nodiscard]] T* first() const { return reinterpret_cast<T*>(whole_.start); }

  T* adjoint_;
  detail::launches::Allocation whole_;
  Buffer<float> sums_;
};

// The adjoint of memory that was set, or copied from memory without one.
inline void set_backward(void* d_to, std::size_t bytes, cudaStream_t stream) {
  if (bytes == 0) return;
  if (detail::launches::is_on_device(d_to))
    return detail::launches::check("set_backward", cudaMemsetAsync(d_to, 0, bytes, stream));
  detail::launches::check("set_backward", cudaStreamSynchronize(stream));
  std::memset(d_to, 0, bytes);
}

// The adjoint of a copy of Numbers, in any direction.
template <class Number>
void copy_backward(void* d_to, void* d_from, std::size_t bytes, cudaStream_t stream) {
  using namespace detail::launches;
  const std::size_t count = bytes / sizeof(Number);
  if (count == 0) return;
  auto* sums = static_cast<Number*>(d_from);
  if (is_on_device(d_from)) {
    Buffer<Number> staged;
    const Number* terms = is_on_device(d_to) ? static_cast<Number*>(d_to) : staged.allocate(bytes);
    if (terms != d_to)
      check("copy_backward", cudaMemcpyAsync(staged.data(), d_to, bytes, cudaMemcpyDefault, stream));
    add_on_device(sums, terms, count, stream);
  } else {
    std::vector<Number> terms(count);
    check("copy_backward", cudaMemcpyAsync(terms.data(), d_to, bytes, cudaMemcpyDefault, stream));
    check("copy_backward", cudaStreamSynchronize(stream));
    for (std::size_t i = 0; i < count; ++i) add_to(sums[i], terms[i]);
  }
  set_backward(d_to, bytes, stream);
}

}  // namespace ad::cuda
