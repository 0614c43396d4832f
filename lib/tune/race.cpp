#include "adtool/tune/race.h"

#include <algorithm>
#include <cmath>
#include <stdexcept>

namespace adtool::tune {

double Pair::ratio() const {
  double sum = 0;
  for (std::size_t i = 0; i < best.size(); ++i) sum += std::log(candidate[i] / best[i]);
  return std::exp(sum / static_cast<double>(best.size()));
}

bool Race::run(const Run& run, const std::function<std::uint64_t()>& random) {
  const auto is_time = [](double seconds) { return std::isfinite(seconds) && seconds > 0; };
  while (wins() < kWinsNeeded && std::ssize(pairs_) - wins() <= kPairs - kWinsNeeded) {
    // A coin sets the order, so that neither gains from a machine that drifts or from running second.
    Pair pair{random(), random() % 2 == 0 ? Runner::kBest : Runner::kCandidate, {}, {}};
    if (pair.first == Runner::kBest) pair.best = run(Runner::kBest, pair.seed);
    pair.candidate = run(Runner::kCandidate, pair.seed);
    if (pair.first != Runner::kBest) pair.best = run(Runner::kBest, pair.seed);
    if (pair.best.empty() || pair.best.size() != pair.candidate.size() ||
        !std::ranges::all_of(pair.best, is_time) || !std::ranges::all_of(pair.candidate, is_time))
      throw std::invalid_argument("a timed run did not give a time for each example");
    pairs_.push_back(std::move(pair));
  }
  return wins() == kWinsNeeded;
}

int Race::wins() const {
  return static_cast<int>(std::ranges::count_if(pairs_, &Pair::is_won));
}

double Race::ratio() const {
  std::vector<double> ratios(pairs_.size());
  std::ranges::transform(pairs_, ratios.begin(), &Pair::ratio);
  std::ranges::sort(ratios);
  return std::sqrt(ratios[ratios.size() / 2] * ratios[(ratios.size() - 1) / 2]);
}

}  // namespace adtool::tune
