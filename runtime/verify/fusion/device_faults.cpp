#include "device_faults.h"

#include <cuda_runtime_api.h>

#include <chrono>
#include <exception>
#include <thread>

#include "ad/cuda.h"

namespace ad::detail::verify {

std::optional<std::string> device_fault(Device device) {
  if (device != kCuda) return std::nullopt;
  const cudaError_t launch = cudaGetLastError();
  const cudaError_t work = cudaDeviceSynchronize();
  cudaGetLastError();
  if (work != cudaSuccess) return std::string("a CUDA kernel failed: ") + cudaGetErrorString(work);
  if (launch != cudaSuccess)
    return std::string("a CUDA launch or call failed: ") + cudaGetErrorString(launch);
  return std::nullopt;
}

void hold_back_stream(Device device) {
  if (device != kCuda) return;
  const auto stall = [](void* /*data*/) { std::this_thread::sleep_for(std::chrono::milliseconds(30)); };
  cudaLaunchHostFunc(ad::cuda::stream(), stall, nullptr);
}

bool leaves_stream_unjoined(Device device, const std::function<void()>& work) {
  if (device != kCuda) return false;
  if (cudaStreamBeginCapture(ad::cuda::stream(), cudaStreamCaptureModeRelaxed) != cudaSuccess) return false;
  bool finished = true;
  try {
    work();
  } catch (const std::exception&) {
    finished = false;
  }
  cudaGraph_t graph = nullptr;
  const cudaError_t status = cudaStreamEndCapture(ad::cuda::stream(), &graph);
  if (status == cudaSuccess) cudaGraphDestroy(graph);
  cudaGetLastError();
  return finished && status == cudaErrorStreamCaptureUnjoined;
}

std::size_t free_device_bytes(Device device) {
  std::size_t free = 0;
  std::size_t total = 0;
  return device == kCuda && cudaMemGetInfo(&free, &total) == cudaSuccess ? free : 0;
}

}  // namespace ad::detail::verify
