// Runs another program, without a shell.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace adtool {

struct Ending {
  int status = 0;      // negative if a signal ended it
  std::string signal;  // its description
};

// Sends standard output to `output`, and with `quiet` standard error too. Throws std::runtime_error if the
// program cannot start, or if the user interrupts it, so that the caller still cleans up.
Ending run_program(const std::vector<std::string>& command, const std::filesystem::path& output,
                   bool quiet = false);

}  // namespace adtool
