#include "cpu/kernels.h"

#include <cstdlib>
#include <string_view>

#include "tensor/errors.h"

namespace ad::detail::cpu {
namespace {

const KernelSet& choose() {
  const char* setting = std::getenv("AD_CPU_KERNELS");
  const std::string_view widest = setting != nullptr && *setting != '\0' ? setting : "avx512";
  if (widest != "baseline" && widest != "avx2" && widest != "avx512") {
    fail({"AD_CPU_KERNELS must be baseline, avx2 or avx512, but is '", setting, "'"});
  }
#ifdef AD_WITH_X86_KERNELS
  __builtin_cpu_init();
  if (widest == "avx512" && __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
      __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512bw")) {
    return kAvx512Kernels;
  }
  if (widest != "baseline" && __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
    return kAvx2Kernels;
#endif
  return kBaselineKernels;
}

}  // namespace

const KernelSet& chosen_kernels() {
  static const KernelSet& chosen = choose();
  return chosen;
}

}  // namespace ad::detail::cpu
