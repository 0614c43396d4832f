// What became of one run of the editing command.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "adtool/tune/race.h"

namespace adtool::tune {

enum class Outcome : std::uint8_t {
  kKept,
  kNotFaster,
  kDifferent,
  kUndecided,
  kBroken,  // it does not build, reads a file that it may not, or gives no report
  kUnchanged,
  kCommandFailed,
  kTimedOut,
  kStopped,  // by a signal, or by an error that ends the run
};

const char* name_of(Outcome outcome);

std::string ratio_text(double ratio);

// Ends a round without keeping its edit.
struct Rejection {
  Outcome outcome;
  std::string reason;
};

// Round 0 is the version that tuning starts from.
struct Round {
  int number;
  std::filesystem::path folder;  // in the log
  Outcome outcome = Outcome::kStopped;
  std::string reason = {};
  std::vector<std::filesystem::path> ignored = {};  // changed files that are not the implementation's
  std::vector<std::uint64_t> seeds = {};            // of the verifier
  std::string verdict = {};
  Race race = {};
  double command_seconds = 0;

  [[nodiscard]] std::string text() const;  // round 2: kept: ...

  [[nodiscard]] std::filesystem::path brief_file() const { return folder / "brief.md"; }
  [[nodiscard]] std::filesystem::path output_file() const { return folder / "output.txt"; }
  [[nodiscard]] std::filesystem::path diff_file() const { return folder / "edit.diff"; }
  [[nodiscard]] std::filesystem::path verdict_file() const { return folder / "verdict.txt"; }
  [[nodiscard]] std::filesystem::path profile_file() const { return folder / "profile.txt"; }
  [[nodiscard]] std::filesystem::path copy_folder() const { return folder / "files"; }
};

}  // namespace adtool::tune
