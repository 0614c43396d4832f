// Times an implementation of a model's derivatives, by building and running two programs: a timer without
// hooks, and a profiler with them.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "adtool/verify/verify.h"

namespace adtool::bench {

struct Options {
  VerifyOptions subject;  // the model, the implementation, the device, the type, the seed and `json`
  std::vector<std::string> examples;  // the names of functions; none means every AD_EXAMPLE
  double seconds = 1;                 // to spend on each
};

// Both throw std::runtime_error, after the compilers or the program have printed their errors.

// Returns the report.
std::string bench(const Options& options);

// Writes a CMake project that holds both programs, the model and the runtime. `folder` must be new or empty.
void write_program(const Options& options, const std::filesystem::path& folder);

}  // namespace adtool::bench
