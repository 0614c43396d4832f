// What the check program that `adtool verify` writes is made of.
#pragma once

#include <memory>
#include <vector>

#include "ad/detail/verify/call.h"

namespace ad::detail::verify {

struct Example {
  const char* function;
  bool has_grad;
  const char* name;                 // null for a function without an example
  std::unique_ptr<Call> (*make)();  // null if the example does not fit the parameters
  const void* overload = nullptr;   // tells apart functions of one name
};

template <class Function, auto Make>
Example example(const char* name) {
  using Types = typename Function::Types;
  Example bound{Function::kName, Function::kHasGrad, name, nullptr, &Function::kParameters};
  if constexpr (fits(Types(), static_cast<const std::remove_cvref_t<decltype(Make())>*>(nullptr))) {
    bound.make = [] { return make_call<Function>(Types(), Make()); };
  }
  return bound;
}

class TensorSupport;

// Defined in ad::verify_tensors, so that a check of plain C++ links no tensor runtime.
TensorSupport* tensor_support();

// Reads --device, --dtype, --seed and --json, prints the report, and returns the exit status.
int run_checks(int argc, const char* const* argv, const std::vector<Example>& examples,
               TensorSupport* tensors);

}  // namespace ad::detail::verify
