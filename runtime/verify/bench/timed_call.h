// What one timed call was given and what it gave, as the timer hands it to the judge.
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <string>

#include "../values.h"

namespace ad::detail::bench {

struct RecordedLeaves {
  std::map<std::string, std::string> layouts;
  std::map<std::string, verify::Values> values;

  void add(const verify::LeafAccess& access, const verify::Leaf& leaf);
};

// Tells apart two layouts that print alike.
std::string layout_on_device(const verify::Layout& layout);

struct TimedCall {
  std::uint64_t seed = 0;  // the call's random stream started at this plus one, as the verifier's does
  RecordedLeaves inputs;
  RecordedLeaves results;  // outputs and gradients
};

// Both throw std::runtime_error.
void write_timed_call(const std::filesystem::path& folder, std::size_t example, TimedCall call);
TimedCall read_timed_call(const std::filesystem::path& folder, std::size_t example);

}  // namespace ad::detail::bench
