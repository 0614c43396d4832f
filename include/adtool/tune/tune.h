// Lets a command edit an implementation, round after round, and keeps the edits that are right and faster.
#pragma once

#include <filesystem>
#include <string>

#include "adtool/bench/bench.h"

namespace adtool::tune {

struct Options {
  bench::Options timed;  // the files of its implementation are those that may change
  std::string command;   // for `sh -c`
  int rounds;
  int time_limit;             // in seconds, for one run of the command; 0 for none
  std::filesystem::path log;  // a new or empty folder; by default, the first free MODEL.tune.N
};

// Prints a line for each round, and returns the exit status. Throws std::runtime_error if it cannot start, or
// if a file changes behind its back.
int tune(const Options& options);

}  // namespace adtool::tune
