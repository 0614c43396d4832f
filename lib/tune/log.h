// The folder in which a run leaves a record of each round. docs/tuning.md lists its files.
#pragma once

#include <deque>
#include <filesystem>
#include <string>

#include "adtool/tune/tune.h"
#include "tune/round.h"

namespace adtool::tune {

// Everything throws std::runtime_error.
class Log {
 public:
  explicit Log(const Options& options);

  [[nodiscard]] const std::filesystem::path& folder() const { return folder_; }
  [[nodiscard]] const std::deque<Round>& rounds() const { return rounds_; }
  // The last that was kept.
  [[nodiscard]] const Round& best() const;

  // Makes its folder.
  Round& begin_round();
  // Replaces log.json in one step.
  void save() const;

 private:
  std::filesystem::path folder_;
  std::string command_;
  std::deque<Round> rounds_;
};

}  // namespace adtool::tune
