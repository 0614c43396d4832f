// Compares the implementation's outputs with the reference's, and its tensor gradients with the tape's.
#pragma once

#include "report.h"
#include "subject.h"

namespace ad::detail::verify {

// Returns what took a watched value off the tape, if anything did: then the gradients' findings show only
// that the implementation agrees with a graph that may be cut.
const char* check_against_reference(const Subject& subject, Findings& outputs, Findings& gradients);

}  // namespace ad::detail::verify
