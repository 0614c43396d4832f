#include "cuda/context.h"

#include <mutex>
#include <string>
#include <utility>

#include "ad/cuda.h"
#include "ad/error.h"
#include "ad/factories.h"

namespace ad::detail::cuda {
namespace {

Context make_context() {
  Context made{};
  // A blocking stream, so that a user's kernels on the default stream are ordered with ours.
  check("cuda", cudaStreamCreate(&made.stream));
  check("cuda", cudaDeviceGetAttribute(&made.multiprocessors, cudaDevAttrMultiProcessorCount, 0));

  void* claimed = nullptr;
  check("cuda", cudaMalloc(&claimed, sizeof(int)));
  check("cuda", cudaMemsetAsync(claimed, 0, sizeof(int), made.stream));
  void* report = nullptr;
  check("cuda", cudaHostAlloc(&report, sizeof(BadIndex), cudaHostAllocMapped));
  made.bad_index = {static_cast<int*>(claimed), new (report) BadIndex{}};
  return made;
}

}  // namespace

void throw_error(const char* name, cudaError_t status) {
  cudaGetLastError();
  std::string message = std::string(name) + ": CUDA failed: " + cudaGetErrorString(status);
  if (status == cudaErrorNoKernelImageForDevice) {
    message += "; add this card to CMAKE_CUDA_ARCHITECTURES and build again";
  }
  throw Error(message);
}

const Context& context() {
  static const Context instance = make_context();
  return instance;
}

bool is_capturing() {
  cudaStreamCaptureStatus status{};
  check("cuda", cudaStreamIsCapturing(context().stream, &status));
  return status != cudaStreamCaptureStatusNone;
}

void wait_for_stream(const char* name) {
  const auto& [stream, multiprocessors, slot] = context();
  check(name, cudaStreamSynchronize(stream));

  static std::mutex mutex;
  const std::lock_guard lock(mutex);
  if (slot.report->name == nullptr) return;
  const BadIndex bad = std::exchange(*slot.report, {});
  check(name, cudaMemsetAsync(slot.claimed, 0, sizeof(int), stream));
  throw Error(std::string(bad.name) + ": index " + std::to_string(bad.index) + " at position " +
              std::to_string(bad.position) + " is out of range for size " + std::to_string(bad.size));
}

Scratch::Scratch(std::size_t bytes) {
  if (bytes == 0) return;
  storage_ = empty({bytes}, {kBool, kCuda});
  data_ = storage_.mutable_raw_data();
}

}  // namespace ad::detail::cuda

CUstream_st* ad::cuda::stream() {
  return detail::cuda::context().stream;
}
