// Finds the sources that have kernels of <ad/kernel.h>, which nvcc compiles a second time for CUDA.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "check_plan.h"
#include "implementation.h"

namespace adtool {

// Under it, a source calls the launchers that its .cu file defines.
inline constexpr const char* kKernelsMacro = "AD_CUDA_KERNELS";

// The project's flags may have it, but a check decides for itself.
void drop_kernels_macro(std::vector<std::string>& flags);

// Whether it is such a .cu file.
bool compiles_kernels(const frontend::Survey& unit);

// Sets the plan's `kernel_sources` and `builds_kernels`. The generated source need not exist.
void add_kernel_sources(const VerifyOptions& options, const Implementation& implementation,
                        const std::filesystem::path& generated_source, CheckPlan& plan);

}  // namespace adtool
