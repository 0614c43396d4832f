// Compares the implementation's outputs with the reference's, and its tensor gradients with the tape's.
#pragma once

#include <string>
#include <vector>

#include "report.h"
#include "subject.h"

namespace ad::detail::verify {

struct TapeFindings {
  Findings gradients;
  // What took a watched value off the tape, if anything did. Then `gradients` compare with a graph that may
  // be cut.
  const char* escape = nullptr;
  std::vector<std::string> notes;  // on what else was covered
};

void check_against_reference(const Subject& subject, Findings& outputs, TapeFindings& by_tape);

}  // namespace ad::detail::verify
