#include "cuda/race.h"

#include <algorithm>
#include <limits>
#include <memory>
#include <vector>

#include "cuda/context.h"

namespace ad::detail::cuda {
namespace {

using Event = std::unique_ptr<CUevent_st, decltype(&cudaEventDestroy)>;

Event record() {
  cudaEvent_t event = nullptr;
  check("matmul", cudaEventCreate(&event));
  Event owner(event, cudaEventDestroy);
  check("matmul", cudaEventRecord(event, context().stream));
  return owner;
}

}  // namespace

// The candidates take turns, since the card's clock drifts as it warms up.
int race(int count, const std::function<bool(int)>& run) {
  constexpr int kRounds = 5;
  constexpr int kRepeats = 2;
  constexpr float kClearly = 0.99F;
  std::vector<int> entrants;
  for (int i = 0; i < count; ++i) {
    if (run(i)) entrants.push_back(i);
  }
  if (entrants.size() < 2) return entrants.empty() ? 0 : entrants[0];

  std::vector<Event> marks;
  marks.push_back(record());
  for (std::size_t turn = 0; turn < kRounds * entrants.size(); ++turn) {
    for (int repeat = 0; repeat < kRepeats; ++repeat) run(entrants[turn % entrants.size()]);
    marks.push_back(record());
  }
  check("matmul", cudaEventSynchronize(marks.back().get()));

  int fastest = 0;
  float least = std::numeric_limits<float>::infinity();
  for (std::size_t i = 0; i < entrants.size(); ++i) {
    float times[kRounds];
    for (std::size_t round = 0; round < kRounds; ++round) {
      const std::size_t turn = round * entrants.size() + i;
      check("matmul", cudaEventElapsedTime(&times[round], marks[turn].get(), marks[turn + 1].get()));
    }
    std::ranges::sort(times);
    const float median = times[kRounds / 2] * (i == 0 ? kClearly : 1);
    if (median < least) fastest = entrants[i];
    least = std::min(least, median);
  }
  return fastest;
}

}  // namespace ad::detail::cuda
