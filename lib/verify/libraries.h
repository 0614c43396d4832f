// Finds what a check links: adtool's own archives, and this machine's BLAS, OpenMP and CUDA Toolkit.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "check_plan.h"

namespace adtool {

// The linker's arguments. Where the toolkit or cuDNN is missing, tensors get the runtime without CUDA.
std::vector<std::string> libraries_of(const CheckPlan& plan);

// What `mpicxx` adds to a compiler's command. `folder` takes its output.
std::vector<std::string> mpi_flags(const std::filesystem::path& folder);

bool has_cuda_toolkit();

// Throws std::runtime_error if adtool was built without CUDA, or if this machine lacks that version.
std::filesystem::path cuda_toolkit();

}  // namespace adtool
