#include "cuda/cuda_backend.h"

#include <string>

#include "ad/error.h"

namespace ad::detail {
namespace cuda {
namespace {

// A graph would keep the host's address, and read or write it at every replay.
void refuse_during_capture(const char* name) {
  if (is_capturing()) {
    throw Error(std::string(name) + ": the host's memory cannot be used while a CUDA graph is captured");
  }
}

}  // namespace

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
