// Compares the implementation's gradients of plain C++ with those of the scalar tape.
#pragma once

#include "report.h"
#include "subject.h"

namespace ad::detail::verify {

struct ScalarTapeFindings {
  Findings gradients;
  std::string obstacle;    // why there are none
  double epsilon = 0;      // of the narrowest type on the tape
  bool has_stops = false;  // the model cuts or changes a derivative on purpose
};

ScalarTapeFindings check_against_scalar_tape(const Subject& subject);

// One verdict from the two oracles of a gradient. Where they contradict each other it is `undecided`.
Finding reconcile(Finding by_tape, const Finding& by_differences);

}  // namespace ad::detail::verify
