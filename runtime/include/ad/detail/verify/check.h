// What the check program that `adtool verify` writes is made of.
#pragma once

#include <array>
#include <memory>
#include <vector>

#include "ad/detail/verify/call.h"

namespace ad::detail::verify {

struct Example {
  const char* function;
  bool has_grad;
  const char* name;  // null, as is `make`, for a function without an example
  std::unique_ptr<Call> (*make)();
};

template <class Function, auto Make>
Example example(const char* name) {
  return {Function::kName, Function::kHasGrad, name,
          [] { return make_call<Function>(typename Function::Types(), Make()); }};
}

class TensorSupport;

// Defined in ad::verify_tensors, so that a check of plain C++ links no tensor runtime.
TensorSupport* tensor_support();

// Reads --device, --dtype, --seed and --json, prints the report, and returns the exit status.
int run_checks(int argc, const char* const* argv, const std::vector<Example>& examples,
               TensorSupport* tensors);

}  // namespace ad::detail::verify
