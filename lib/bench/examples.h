// Chooses the examples that a benchmark runs.
#pragma once

#include <string>
#include <vector>

#include "verify/assembly.h"

namespace adtool::bench {

struct ChosenExamples {
  std::vector<EntryPoint> entry_points;  // those that have any, with only the chosen ones
  std::vector<std::string> notes;
};

// Without names, every AD_EXAMPLE. A name may also be that of an unmarked function of the model, which the
// verifier never runs, and which is offered to every entry point. Throws std::runtime_error rather than
// choose nothing.
ChosenExamples choose_examples(const Assembly& assembly, const std::vector<std::string>& names);

}  // namespace adtool::bench
