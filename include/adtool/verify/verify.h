// Checks an implementation of a model's derivatives against the model, by building and running a program.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "adtool/driver/generate.h"

namespace adtool {

struct VerifyOptions {
  GenerateOptions model;                              // its output folder is not used
  std::vector<std::filesystem::path> implementation;  // sources and a header; none means the generated code
  std::string device;                                 // these two are empty to keep what the examples have
  std::string dtype;
  std::uint64_t seed = 0;
  bool json = false;
  bool structural = false;             // compare the graphs, and do no arithmetic
  bool large = false;                  // test fusions on more than 2^31 elements too
  std::optional<unsigned> time_limit;  // in seconds, for one call of the code under test
  std::vector<std::string> command;    // the words that repeat this run, for the report
  std::filesystem::path against =
      {};              // a record from PyTorch, which stands in for the model and its examples
  unsigned ranks = 0;  // of an MPI job that is compared with one process; 0 for none
};

struct Verification {
  std::string report;
  int exit_status;
};

// Both throw std::runtime_error if the model is refused or the check cannot be built, after the compilers
// have printed their diagnostics.
Verification verify(const VerifyOptions& options);

// Writes a CMake project that holds the check, the model and the runtime. `folder` must be new or empty.
void write_check_program(const VerifyOptions& options, const std::filesystem::path& folder);

// Builds the shared library that Python's `adtool.load` opens. Only `model`, `implementation` and `device`
// count.
void build_library(const VerifyOptions& options, const std::filesystem::path& library);

}  // namespace adtool
