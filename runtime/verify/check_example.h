// Checks an implementation on one example, choosing the oracle for each gradient.
#pragma once

#include "report.h"
#include "subject.h"

namespace ad::detail::verify {

// The check cannot be made, through no fault of the implementation.
struct CannotDecide {
  std::string reason;
};

// An example's arguments on their device, and where the tensors that the model makes go.
struct Arguments {
  std::unique_ptr<Call> call;
  Placement defaults = {};
  bool has_tensors = false;
};

// Throws CannotDecide, or what the example does.
Arguments make_arguments(const Context& context, const Placement& placement);

// Fills `report` as it goes, so that a crash leaves what was known. It throws nothing of the user's.
void check_example(const Context& context, const Placement& placement, ExampleReport& report);

}  // namespace ad::detail::verify
