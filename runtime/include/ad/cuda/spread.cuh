// A GPU works off the atomics on one address one after another. Where all blocks add to the same elements,
// they therefore add to a few copies, which a second kernel sums. Failures throw ad::Error.
#pragma once

#include <cstdint>
#include <map>
#include <mutex>

#include "ad/cuda/buffer.h"

namespace ad::detail::spread {

constexpr unsigned kCopies = 16;
constexpr unsigned kLength = 8192;       // of a copy. Later elements are added to directly
constexpr unsigned kLeastBlocks = 1024;  // fewer are done before a second kernel would have started

// CUDA's default pool hands its memory back whenever the host waits.
inline cudaMemPool_t pool() {
  static std::mutex mutex;
  static std::map<int, cudaMemPool_t> pools;
  const std::scoped_lock lock(mutex);
  cudaMemPoolProps properties{};
  properties.allocType = cudaMemAllocationTypePinned;
  properties.location.type = cudaMemLocationTypeDevice;
  launches::check("Spread", cudaGetDevice(&properties.location.id));
  cudaMemPool_t& made = pools[properties.location.id];
  if (made == nullptr) {
    std::uint64_t all = UINT64_MAX;
    launches::check("Spread", cudaMemPoolCreate(&made, &properties));
    launches::check("Spread", cudaMemPoolSetAttribute(made, cudaMemPoolAttrReleaseThreshold, &all));
  }
  return made;
}

// An element that got no term need not exist.
template <class T>
__global__ void add_copies(T* adjoint, const T* copies) {
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  T sum = 0;
  for (unsigned copy = 0; copy < kCopies; ++copy) sum += copies[copy * kLength + i];
  if (sum != 0) atomicAdd(adjoint + i, sum);
}

}  // namespace ad::detail::spread

namespace ad::cuda {

// The kernel's side.
template <class T>
struct Copies {
  // Where this block adds its terms for an element of the adjoint.
  __device__ T* of(T* element) const {
    using namespace detail::spread;
    const auto index =
        (reinterpret_cast<std::uintptr_t>(element) - reinterpret_cast<std::uintptr_t>(adjoint)) / sizeof(T);
    const unsigned copy = (blockIdx.x + blockIdx.y + blockIdx.z) % kCopies;
    return copies != nullptr && index < kLength ? copies + copy * kLength + index : element;
  }

  T* adjoint;
  T* copies;
};

// The host's side. It never waits.
template <class T>
class Spread {
 public:
  Spread(T* adjoint, dim3 grid, cudaStream_t stream) : copies_{adjoint, nullptr}, stream_(stream) {
    using namespace detail::spread;
    constexpr std::size_t kBytes = sizeof(T) * kCopies * kLength;
    if (std::uint64_t{grid.x} * grid.y * grid.z < kLeastBlocks) return;
    void* memory = nullptr;
    detail::launches::check("Spread", cudaMallocFromPoolAsync(&memory, kBytes, pool(), stream));
    copies_.copies = static_cast<T*>(memory);
    detail::launches::check("Spread", cudaMemsetAsync(memory, 0, kBytes, stream));
  }
  Spread(const Spread&) = delete;
  Spread& operator=(const Spread&) = delete;
  ~Spread() {
    if (copies_.copies != nullptr) cudaFreeAsync(copies_.copies, stream_);
  }

  [[nodiscard]] Copies<T> copies() const { return copies_; }

  void add_back() const {
    using namespace detail::spread;
    constexpr unsigned kThreads = 128;
    if (copies_.copies == nullptr) return;
    add_copies<T><<<kLength / kThreads, kThreads, 0, stream_>>>(copies_.adjoint, copies_.copies);
    detail::launches::check("add_copies", cudaGetLastError());
  }

 private:
  Copies<T> copies_;
  cudaStream_t stream_;
};

}  // namespace ad::cuda
