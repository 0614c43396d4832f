#include "cuda/launch.cuh"

namespace ad::detail::cuda {
namespace {

__global__ void probe() {}

}  // namespace

bool kernels_wait() {
  static const bool waits = [] {
    cudaFuncAttributes attributes{};
    check("cuda", cudaFuncGetAttributes(&attributes, probe));
    return attributes.ptxVersion >= 90;
  }();
  return waits;
}

void launch_kernel(const char* name, const void* kernel, std::int64_t blocks, dim3 threads,
                   const void** arguments, const LaunchOptions& options) {
  if (blocks > kMaxInt32) throw_error(name, cudaErrorInvalidConfiguration);
  cudaLaunchAttribute early{};
  early.id = cudaLaunchAttributeProgrammaticStreamSerialization;
  early.val.programmaticStreamSerializationAllowed = 1;
  const cudaLaunchConfig_t config{dim3(blocks),     threads, options.shared_bytes,
                                  context().stream, &early,  options.waits ? 1U : 0U};
  check(name, cudaLaunchKernelExC(&config, kernel, const_cast<void**>(arguments)));
}

}  // namespace ad::detail::cuda
