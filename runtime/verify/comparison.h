// Judges the outputs and gradients of one trial against the reference's.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "report.h"
#include "rounding_error.h"
#include "subject.h"
#include "tolerance.h"

namespace ad::detail::verify {

// A finished call of the implementation.
struct Attempt {
  Results results;
  std::string source;  // names the call
  // Repeats it in float64, which removes rounding and leaves a fault. Null where there is no wider type.
  std::function<Results()> widen = nullptr;
  std::optional<Results> wide = std::nullopt;
};

class Comparison {
 public:
  // Runs the reference. Throws if that does, or if its outputs are not those of its first run.
  Comparison(const Subject& subject, const Trial& trial);

  [[nodiscard]] const Results& expected() const { return expected_; }

  std::vector<Finding> judge_outputs(std::optional<Attempt>& forward, Attempt& derivative);
  // An error up to `negligible` passes, whatever the reference's own is.
  Finding judge_gradient(const Leaf& input, Attempt& attempt, double negligible);

 private:
  Finding judge(Finding finding, Attempt& attempt);
  void judge_values(Finding& finding, Attempt& attempt);
  void judge_numerically(Finding& finding, const Values& expected, const Values& actual, Attempt& attempt);
  Deviation finer_deviation(const Finding& finding, const Tolerance& tolerance, const Values& actual,
                            Attempt& attempt) const;
  std::optional<Values> in_float64(const Finding& finding, Attempt& attempt) const;

  const Subject& subject_;
  Results expected_;
  RoundingError rounding_;
};

}  // namespace ad::detail::verify
