#include "cuda/cuda_backend.h"

#include <cstdlib>
#include <string>
#include <string_view>

#include "ad/error.h"

namespace ad::detail {
namespace cuda {
namespace {

// A graph would keep the host's address, and read or write it at every replay.
void refuse_during_capture(const char* name) {
  cudaStreamCaptureStatus status{};
  check(name, cudaStreamIsCapturing(context().stream, &status));
  if (status != cudaStreamCaptureStatusNone) {
    throw Error(std::string(name) + ": the host's memory cannot be used while a CUDA graph is captured");
  }
}

bool caching_is_on() {
  const char* setting = std::getenv("AD_CUDA_CACHE");
  return setting == nullptr || std::string_view(setting) != "0";
}

}  // namespace

CudaBackend::CudaBackend() : caches_(caching_is_on()) {}

std::byte* CudaBackend::acquire(std::size_t bytes) {
  void* segment = nullptr;
  const cudaError_t status = cudaMalloc(&segment, bytes);
  if (status == cudaErrorMemoryAllocation) {
    cudaGetLastError();
    return nullptr;
  }
  check("allocate", status);
  return static_cast<std::byte*>(segment);
}

// cudaFree waits for queued work. It fails only if that work did, which the next call reports, or at exit.
void CudaBackend::give_back(std::byte* segment) {
  cudaFree(segment);
}

void* CudaBackend::allocate(std::size_t bytes) {
  if (!caches_) return acquire(bytes);
  const std::lock_guard lock(cache_mutex_);
  return cache_.allocate(bytes);
}

void CudaBackend::release(void* data, std::size_t bytes) noexcept {
  if (!caches_) return give_back(static_cast<std::byte*>(data));
  const std::lock_guard lock(cache_mutex_);
  cache_.release(static_cast<std::byte*>(data), bytes);
}

void CudaBackend::empty_cache() {
  const std::lock_guard lock(cache_mutex_);
  cache_.trim();
}

void CudaBackend::upload(void* device, const void* host, std::size_t bytes) {
  refuse_during_capture("upload");
  check("upload", cudaMemcpyAsync(device, host, bytes, cudaMemcpyHostToDevice, context().stream));
  // The driver has staged ordinary memory by now, but reads page-locked memory only when the copy runs.
  cudaPointerAttributes attributes{};
  check("upload", cudaPointerGetAttributes(&attributes, host));
  if (attributes.type != cudaMemoryTypeUnregistered) wait_for_stream("upload");
}

void CudaBackend::download(void* host, const void* device, std::size_t bytes) {
  refuse_during_capture("download");
  check("download", cudaMemcpyAsync(host, device, bytes, cudaMemcpyDeviceToHost, context().stream));
  wait_for_stream("download");
}

void CudaBackend::synchronize() {
  wait_for_stream("synchronize");
}

}  // namespace cuda

bool cuda_is_available() {
  static const bool available = [] {
    int devices = 0;
    return cudaGetDeviceCount(&devices) == cudaSuccess && devices > 0;
  }();
  return available;
}

Backend& cuda_backend() {
  static auto* const backend = new cuda::CudaBackend;
  return *backend;
}

}  // namespace ad::detail
