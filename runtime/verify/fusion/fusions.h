// What the rest of the verifier asks of the functions marked AD_FUSION_OF.
#pragma once

#include <stdexcept>
#include <string>
#include <vector>

#include "verify/report.h"
#include "verify/subject.h"

namespace ad::detail::verify {

// While one lives, a call of a fusion runs its reference instead.
class ExpandFusions {
 public:
  ExpandFusions();
  ExpandFusions(const ExpandFusions&) = delete;
  ExpandFusions& operator=(const ExpandFusions&) = delete;
  ~ExpandFusions();
};

// The tape cannot give the derivative that a fusion declares. That is no fault of the implementation.
class CannotExpand : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// True on every thread while a fusion's own body runs.
bool is_in_fusion();

// The names of those expanded since the last call.
std::vector<std::string> expanded_fusions();

// Tests each fusion that has run since the last call against its reference. A fusion's report is appended
// before its test starts.
void check_fusions(const Context& context, std::vector<ExampleReport>& reports);

}  // namespace ad::detail::verify
