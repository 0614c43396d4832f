// Judges values by their error against a precise run, allowing a multiple of the reference's own error.
#pragma once

#include <cstddef>
#include <string>

#include "values.h"

namespace ad::detail::verify {

struct Deviation {
  enum class Measure {
    kLargest,
    kRms,
    kScale,  // the part of the error that is a multiple of the values, relative to them
    kRow,    // the RMS error of one row
  };

  Measure measure = Measure::kLargest;
  double error = 0;
  double allowed = 0;
  std::size_t element = 0;  // the worst of those measured

  [[nodiscard]] bool is_excessive() const { return error > allowed; }
  [[nodiscard]] std::string text() const;  // RMS error 0.03, allowed 0.01
};

// Elements that are not finite on both sides count as equal: settle those first.
class Tolerance {
 public:
  // `epsilon` is that of the narrowest type in the reference. A row runs along the last axis of `layout`.
  Tolerance(Values precise, const Layout& layout, double epsilon);

  // Widens the tolerance to cover one run of the reference, given the precise run on the same inputs. Those
  // may be a few roundings away from the inputs under test, and should be for some runs, as one can be lucky.
  void admit(const Values& rounded, const Values& precise);

  [[nodiscard]] Deviation largest(const Values& actual) const;
  // The worst of the other measures. Where it is excessive, a right but less stable formula may be the cause.
  [[nodiscard]] Deviation suspicious(const Values& actual) const;
  // The same with room for such formulas, for where nothing else can tell them from a fault.
  [[nodiscard]] Deviation conclusive(const Values& actual) const;

  // Whether zeros would pass.
  [[nodiscard]] bool is_empty() const;

 private:
  struct Errors {
    double largest = 0;
    double rms = 0;
    double scale = 0;
    Values rows;
  };

  [[nodiscard]] Errors measure(const Values& values, const Values& precise) const;
  [[nodiscard]] Deviation finest(const Values& actual, double multiple, double least_row_error) const;

  Values precise_;
  std::size_t row_length_;
  double epsilon_;
  Errors size_;  // the errors of a result that is all zeros
  Errors own_;
};

}  // namespace ad::detail::verify
