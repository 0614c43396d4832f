// Decides which files make up a check program, and writes those that are generated.
#pragma once

#include <filesystem>
#include <set>
#include <string>
#include <vector>

#include "adtool/verify/verify.h"

namespace adtool {

// Every path is absolute.
struct CheckPlan {
  std::filesystem::path folder;  // of the generated files
  std::filesystem::path model;
  std::filesystem::path main_source;
  std::vector<std::filesystem::path> other_sources;
  std::set<std::filesystem::path>
      cuda_files;  // those of them that need nvcc, with the headers that they include
  std::vector<std::filesystem::path> kernel_sources;  // compile the kernels of the C++ sources for CUDA
  std::filesystem::path tape_source;                  // of the program for the scalar tape, if there is one
  std::vector<std::filesystem::path> quote_folders;   // searched for `#include "..."`
  std::vector<std::string> flags;                     // that the model was parsed with
  bool uses_tensors = false;
  bool uses_cuda = false;         // the model or a file of --impl is CUDA
  bool launches_kernels = false;  // the model does, so the check itself is CUDA
  bool builds_kernels = false;    // on this machine; a written project decides for itself
  bool is_timed = false;          // it is built as a user's release would be
  bool is_bound = false;          // its functions take named tensors, and need no examples
  bool is_library = false;        // a shared one
  bool has_ranks = false;
};

CheckPlan plan_check(const VerifyOptions& options, const std::filesystem::path& folder);
// Of the check for `options.against`, or without that of a shared library.
CheckPlan plan_binding(const VerifyOptions& options, const std::filesystem::path& folder);

// Runs a check that has been built. Throws std::runtime_error if it gives no verdict.
Verification run_check(const std::filesystem::path& program, const VerifyOptions& options);

}  // namespace adtool
