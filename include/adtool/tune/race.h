// Decides whether a candidate is faster than the best version so far, by a sign test on pairs of runs.
#pragma once

#include <cstdint>
#include <functional>
#include <vector>

namespace adtool::tune {

// Where neither is faster, a pair is won with a chance of at most a half, and the race with one of at most
// 121 / 2^15, whatever the noise is like.
inline constexpr int kPairs = 15;
inline constexpr int kWinsNeeded = 13;
// For what differs between two builds without a cause in their sources, such as the alignment of loops.
inline constexpr double kMargin = 0.02;

enum class Runner : std::uint8_t { kBest, kCandidate };

struct Pair {
  std::uint64_t seed;  // of the data, which both get
  Runner first;
  std::vector<double> best, candidate;  // the seconds of a step, on each example

  // The geometric mean, over the examples, of the candidate's time over the best's.
  [[nodiscard]] double ratio() const;
  [[nodiscard]] bool is_won() const { return ratio() < 1 - kMargin; }
};

class Race {
 public:
  using Run = std::function<std::vector<double>(Runner, std::uint64_t seed)>;

  // Runs pairs until the rest could not change the answer, and returns whether the candidate is faster.
  // `random` gives each pair its seed and its order. If `run` throws, the pairs so far stay.
  bool run(const Run& run, const std::function<std::uint64_t()>& random);

  [[nodiscard]] const std::vector<Pair>& pairs() const { return pairs_; }
  [[nodiscard]] int wins() const;
  // The median of the pairs' ratios. There must be a pair.
  [[nodiscard]] double ratio() const;

 private:
  std::vector<Pair> pairs_;
};

}  // namespace adtool::tune
