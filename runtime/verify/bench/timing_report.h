// The times and the profiles of a run, and how they print. docs/tuning.md has the schema.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace ad::detail::bench {

// Every figure is a mean for one step.
struct Breakdown {
  struct Line {
    std::string name;
    double calls = 0;
    double seconds = 0, self_seconds = 0;
    bool is_timed = true;
    std::string file = {};  // empty for an operator or for generated code
    int line = 0;
  };

  double seconds = 0;  // with the profiler's overhead
  std::vector<Line> functions, operators;
};

struct Timing {
  std::string function, example, step, device;
  std::size_t elements;
  double seconds;  // the median
  double noise;    // half the interquartile range, over the median
  std::size_t samples;
  std::optional<Breakdown> breakdown = {};
};

struct TimingReport {
  std::uint64_t seed;
  std::vector<Timing> timings;
  std::vector<std::string> notes;

  [[nodiscard]] std::string text() const;
  [[nodiscard]] std::string json() const;
};

// From the profiler to the timer.
std::string breakdowns_json(const std::vector<Breakdown>& breakdowns);
std::vector<Breakdown> parse_breakdowns(const std::string& json);

}  // namespace ad::detail::bench
