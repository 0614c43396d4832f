// The options, the errors and the output that the timer, the profiler and the judge share.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>

#include "../tensor_support.h"
#include "ad/detail/bench/programs.h"

namespace ad::detail::bench {

struct Options {
  verify::Placement placement;
  std::uint64_t seed = 0;
  double seconds = 1;  // to spend on each example
  bool json = false;
  // Only adtool and the programs themselves give these.
  std::filesystem::path output;   // for the report, in place of standard output
  std::filesystem::path records;  // a folder with a timed call of each example
  bool profiles = true;
};

struct Outcome {
  std::string report;
  int status = 0;
};

// Gives `work` only the examples that fit their function. What the model prints goes to standard error.
int run_program(int argc, const char* const* argv, const Setting& setting,
                Outcome (*work)(const Options&, const Setting&));

}  // namespace ad::detail::bench
