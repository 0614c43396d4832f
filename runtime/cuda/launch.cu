#include "cuda/launch.cuh"

namespace ad::detail::cuda {
namespace {

__global__ void probe() {}

// A new card can run kernels that were compiled for an old one, in which Predecessor::wait does nothing.
bool kernels_wait() {
  cudaFuncAttributes attributes{};
  check("cuda", cudaFuncGetAttributes(&attributes, probe));
  return attributes.ptxVersion >= 90;
}

}  // namespace

void launch_kernel(const char* name, const void* kernel, std::int64_t blocks, dim3 threads,
                   const void** arguments) {
  static const bool starts_early = kernels_wait();
  if (blocks > kMaxInt32) throw_error(name, cudaErrorInvalidConfiguration);
  cudaLaunchAttribute early{};
  early.id = cudaLaunchAttributeProgrammaticStreamSerialization;
  early.val.programmaticStreamSerializationAllowed = 1;
  const cudaLaunchConfig_t config{dim3(blocks), threads, 0, context().stream, &early, starts_early ? 1U : 0U};
  check(name, cudaLaunchKernelExC(&config, kernel, const_cast<void**>(arguments)));
}

}  // namespace ad::detail::cuda
