// The program that finds where each example's time goes, and tells the timer.
#include <cmath>

#include "command_line.h"
#include "profile.h"

namespace ad::detail::bench {
namespace {

// The second finds the functions that only the hooks inside them made look long.
constexpr int kCalibrations = 2;

Breakdown profile_example(const verify::Example& example, const Options& options, const Setting& setting) {
  Workload workload(example, setting, options);
  Profile profile(workload, setting);
  double seconds = HUGE_VAL;
  const auto run = [&] {
    std::vector<Step> steps = workload.prepare(seconds);
    seconds = profile.run(steps);
  };
  for (int i = 0; i < kCalibrations; ++i) {
    run();
    profile.calibrate();
  }
  const Clock::time_point start = Clock::now();
  do run();
  while (seconds_since(start) < options.seconds / 2);
  return profile.breakdown();
}

Outcome profile_examples(const Options& options, const Setting& setting) {
  std::vector<Breakdown> breakdowns;
  breakdowns.reserve(setting.examples.size());
  for (const verify::Example& example : setting.examples)
    breakdowns.push_back(profile_example(example, options, setting));
  return {breakdowns_json(breakdowns)};
}

}  // namespace

int run_profiler(int argc, const char* const* argv, const Setting& setting) {
  return run_program(argc, argv, setting, profile_examples);
}

}  // namespace ad::detail::bench
