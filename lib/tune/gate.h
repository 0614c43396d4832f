// Builds a version of the implementation, verifies it, and races it against the best one so far.
#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <vector>

#include "tune/round.h"
#include "tune/snapshot.h"
#include "tune/supervisor.h"
#include "verify/files.h"

namespace adtool::tune {

// Each function writes what it finds into the round and its folder. The first two throw Rejection.
class Gate {
 public:
  Gate(const Snapshot& snapshot, const Supervisor& supervisor)
      : snapshot_(snapshot), supervisor_(supervisor) {}

  // Checks the user's version, and builds the judge of all timed calls from it.
  void open(Round& round);
  // Makes the candidate the best version.
  void admit(const Version& candidate, Round& round);
  void profile_best(const Round& round);

 private:
  // A copy of a version, and the programs made from it.
  struct Build {
    TemporaryFolder folder;

    [[nodiscard]] std::filesystem::path copy() const { return folder.path() / "copy"; }
    [[nodiscard]] std::filesystem::path timing() const { return folder.path() / "timing"; }
    [[nodiscard]] std::filesystem::path records() const { return folder.path() / "records"; }
  };

  // A time limit that follows from how long the same work took for the user's version.
  struct Patience {
    double least;
    double limit = 0;
  };

  std::unique_ptr<Build> verify_and_build(const Version& version, Round& round);
  void verify(const Build& build, Round& round);
  [[nodiscard]] CheckPlan plan_timer(const Build& build) const;
  void require_known_files(const Build& build, const CheckPlan& plan) const;
  std::vector<double> time(const Build& build, std::uint64_t seed, const Round& round);
  void judge(const Build& build, std::uint64_t seed, const Round& round);
  // Adds what the work prints to `report`, with paths as they are in a scratch copy.
  JobEnd run(const Build& build, const std::filesystem::path& report, Patience* patience,
             const std::function<int()>& work) const;

  const Snapshot& snapshot_;
  const Supervisor& supervisor_;
  const TemporaryFolder judge_folder_;
  std::unique_ptr<Build> best_;
  Patience to_verify_{600}, to_build_{600}, to_time_{60}, to_profile_{600};
};

}  // namespace adtool::tune
