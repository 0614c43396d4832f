// What the check program that `adtool verify` writes is made of.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "ad/detail/verify/call.h"
#include "ad/detail/verify/made_inputs.h"

namespace ad::detail::verify {

struct Example {
  const char* function;
  bool has_grad;
  const char* name;                                         // null for a function without an example
  std::unique_ptr<Call> (*make)();                          // null if the example does not fit the parameters
  const void* overload = nullptr;                           // tells apart functions of one name
  std::unique_ptr<Call> (*make_up)(InputMaker&) = nullptr;  // stands in for a missing example
  bool has_vjp = true;
};

template <class Function, auto Make>
Example example(const char* name) {
  using Types = typename Function::Types;
  Example bound{Function::kName, Function::kHasGrad, name, nullptr, &Function::kParameters};
  bound.has_vjp = !requires { Function::kLacksVjp; };
  if constexpr (fits(Types(), static_cast<const std::remove_cvref_t<decltype(Make())>*>(nullptr))) {
    bound.make = [] { return make_call<Function>(Types(), Make()); };
  }
  return bound;
}

// The verifier keeps an adjoint in the same type as its argument.
template <class Function, class... Declared>
constexpr bool can_make_up(ParameterTypes<Declared...> types) {
  if constexpr ((Makeable<HolderOf<Declared>> && ...)) {
    using Arguments = std::tuple<HolderOf<Declared>...>;
    constexpr const Arguments* kArguments = nullptr;
    if constexpr (fits(decltype(types)(), kArguments) && fits(typename Function::AdjointTypes(), kArguments))
      return std::copy_constructible<decltype(Function::reference(std::declval<Arguments&>()))>;
  }
  return false;
}

template <class Function, class... Declared>
std::unique_ptr<Call> make_up(ParameterTypes<Declared...> types, InputMaker& maker) {
  // Braces fix the order of the choices.
  return make_call<Function>(types,
                             std::tuple<HolderOf<Declared>...>{make_input<HolderOf<Declared>>(maker)...});
}

template <class Function>
Example made_example() {
  using Types = typename Function::Types;
  Example bound{Function::kName, Function::kHasGrad, nullptr, nullptr, &Function::kParameters};
  bound.has_vjp = !requires { Function::kLacksVjp; };
  if constexpr (can_make_up<Function>(Types())) {
    bound.make_up = [](InputMaker& maker) { return make_up<Function>(Types(), maker); };
  }
  return bound;
}

class TensorSupport;

// Defined in ad::verify_tensors, so that a check of plain C++ links no tensor runtime.
TensorSupport* tensor_support();

// A place with a hook of <ad/detail/verify/branch.h>.
struct Branch {
  enum class Kind {
    kChoice,
    kLoop,
    kCase,
    kFusion,       // the start of one
    kReplacement,  // the start of a function that stands among generated ones
  };
  Kind kind;
  const char* file;
  int line;
  const char* text;  // the condition, the label or the function's name
};

// A file that the program must not be older than.
struct Source {
  const char* path;
  const char* sha256;
  bool is_original;  // the project has a copy of it
};

struct Note {
  const char* function;  // empty if it is about the whole run
  const char* text;
};

// What `adtool verify` found out about the model.
struct Setting {
  TensorSupport* tensors = nullptr;
  const char* tape_program = "";          // the name of a program beside this one, which calls `serve_tape`
  const char* tape_obstacle = "";         // why plain C++ has none
  const char* straight_through = "";      // a function whose rule gives it a derivative that it does not have
  std::span<const Branch> branches = {};  // by the numbers in their hooks
  std::span<const Source> sources = {};
  std::vector<Note> notes = {};
  std::vector<std::string> edited_files = {};  // those of --impl
  const char* generated_source = "";           // to compare them with
  bool launches_kernels = false;               // the model does, and adtool differentiated them
  bool lacks_device = false;                   // to launch them on
  bool has_ranks = false;                      // the program is one rank of a job
};

// Reads the options in docs/verify.md, prints the report, and returns the exit status.
int run_checks(int argc, const char* const* argv, const std::vector<Example>& examples,
               const Setting& setting);

// Answers one request of a check program, for a model that has been rewritten for the scalar tape.
int serve_tape(int argc, const char* const* argv, const std::vector<Example>& examples);

}  // namespace ad::detail::verify
