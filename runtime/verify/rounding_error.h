// Measures the reference's own rounding error, from which the numeric verdict takes its tolerance.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "subject.h"
#include "tolerance.h"

namespace ad::detail::verify {

// Enough that their errors, taken together, do not rest on luck.
inline constexpr std::size_t kManyElements = 16;

struct Distance {
  double size = 0;
  std::size_t element = 0;
};

// The largest difference between elements that are finite on both sides.
Distance distance(const Values& a, const Values& b);

// Runs the reference again only when asked, since a bitwise result needs none of this. Throws if the
// reference does.
class RoundingError {
 public:
  RoundingError(const Subject& subject, const Trial& trial, const Results& expected)
      : subject_(subject), trial_(trial), expected_(expected) {}

  // An output or gradient with the tensors in float64. `expected` is its value in the example's own types.
  Values precise(const std::string& name, const Values& expected);

  // Whether a value has so few elements that one run says little about its rounding error.
  [[nodiscard]] bool rests_on_luck(std::size_t elements) const;

  // How many samples it takes to know the error of a value with that many elements.
  [[nodiscard]] int sample_count(std::size_t elements) const;
  [[nodiscard]] int most_samples() const;

  // Admits its error when the inputs are a few roundings away. Where there is no wider type to measure that
  // in, it is how far the value moves.
  void admit_sample(int index, const std::string& name, const Values& expected, Tolerance& tolerance);

  // The median of the implementation's errors in a gradient, on the points of the samples so far. The tensors
  // must be narrower than float64.
  double typical_error_of_implementation(const std::string& name, const Values& expected);

 private:
  [[nodiscard]] Subject nudged(std::size_t sample) const;
  [[nodiscard]] Trial trial_for(std::size_t sample) const;

  struct Sample {
    Results nudged;
    std::optional<Results> precise;
  };

  [[nodiscard]] double largest_plausible_move() const;

  const Subject& subject_;
  const Trial& trial_;
  const Results& expected_;
  std::optional<Results> precise_;
  std::vector<Sample> samples_;
  std::optional<double> largest_move_;
};

}  // namespace ad::detail::verify
