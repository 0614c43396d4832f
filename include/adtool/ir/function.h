// Functions and their hand-written derivative rules.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "adtool/ir/statement.h"

namespace adtool::ir {

// A function marked AD_RULE, with what each of its parameters stands for.
struct Rule {
  enum class Role : std::uint8_t { kArgument, kResult, kSeed, kSaved, kAdjoint };

  struct Binding {
    Role role = Role::kArgument;
    std::size_t parameter = 0;        // of the function, for an argument or an adjoint
    const Type* converted = nullptr;  // the rule reads only what this type keeps of the value
    bool is_optional = false;         // the adjoint may be `ad::unused`
    bool is_unread = false;           // the rule lists the argument, but its body never names it
  };

  std::string spelling;
  std::vector<Binding> bindings = {};
  const Type* saved = nullptr;  // of a forward rule
  // Set for a rule on numbers that only says `d_x += term;`. Its terms are written in place of a call.
  const Function* formula = nullptr;

  // The rule as a function, where forward mode can call it.
  const Function* function = nullptr;

  [[nodiscard]] bool covers(std::size_t parameter) const;
};

struct Kernel;

// The operations of CUDA that the passes know.
enum class Intrinsic : std::uint8_t {
  kNone,
  // In device code.
  kBarrier,
  kWarpBarrier,
  kShuffle,  // mask, value, lane or distance, and perhaps a width; so are the next three
  kShuffleUp,
  kShuffleDown,
  kShuffleXor,
  kVote,          // integers from other lanes
  kUnrepeatable,  // a second run may give another result
  kSilent,        // the backward kernel does without it: printing, fences, traps
  // In host code.
  kLaunch,           // grid, block, bytes of shared memory, stream, and the arguments of `launched`
  kCopy,             // to, from, bytes, stream
  kSet,              // to, bytes, stream
  kAllocate,         // bytes
  kAllocateManaged,  // the same, of memory that the host can read too
  kTensorData,       // the address of a tensor
};

struct Function {
  std::string name;          // one identifier, to derive other names from
  std::string display = {};  // as diagnostics call it
  std::string scope = {};    // its namespace, as `a::b`
  SourceLocation where = 0;
  std::vector<const Variable*> parameters = {};  // the object of a method comes first
  const Type* result = void_type();              // a pointer, if it returns a reference
  Block body = {};

  std::vector<Rule> backward_rules = {};
  std::optional<Rule> forward_rule = {};
  std::vector<Rule> tangent_rules = {};

  const Kernel* kernel = nullptr;  // the output defines the function as a launch of this

  Intrinsic intrinsic = Intrinsic::kNone;
  const Function* launched = nullptr;
  std::string specifiers = {};      // in front of a generated function, such as `__device__`
  int most_threads = 0;             // of a `__global__` function: its launch bound, or CUDA's
  bool uses_device = false;         // it is a launch or a copy, or one of its callees is
  bool waits = false;               // of a launch or a copy: no one stream orders it with the work around it
  bool tests_architecture = false;  // its source names `__CUDA_ARCH__`, so the device may run other code
  bool synchronizes = false;        // it has an OpenMP directive that only holds among its caller's threads

  bool has_body = false;
  bool returns_reference = false;
  bool is_pure = false;          // writes nothing that outlives it
  bool is_cheap = false;         // costs no more to run again than to save its result
  bool is_constant = false;      // no derivative flows through it
  bool is_in_place = false;      // changes the storage behind a handle
  bool touches_globals = false;  // in ways that no body shows
  bool is_checkpointed = false;  // runs again in the backward pass, so that its first run saves nothing
  bool is_seeded = false;        // of <random>: all that it reads and writes is in its arguments
  bool allocates = false;        // returns as many new elements as its first argument says
  bool frees = false;
  // An object of a class with a constructor is built twice: by C++, in a call that the analyses ignore, and
  // then by the constructor's body as a function, which is only emitted where it carries a derivative.
  bool is_ignored = false;
  bool is_constructor = false;
  bool is_statement = false;       // its pattern is a whole statement
  bool is_generated = false;       // the output defines it
  bool is_derived = false;         // a pass of a derivative
  bool is_tidy = false;            // its own pass has tidied it, and it keeps its comments
  bool is_exported = false;        // the output's header declares it
  bool is_inline = false;          // the output's header defines it
  bool is_always_refused = false;  // even where it touches no differentiable value

  // Why it cannot be differentiated, and the way out. Set where there is neither a body nor a rule.
  std::string obstacle = {};
  std::string advice = {};

  [[nodiscard]] bool has_rule() const { return !backward_rules.empty() || !tangent_rules.empty(); }
  // Whether its rules are all formulas, so that a call can stay inside a larger expression.
  [[nodiscard]] bool is_formula() const;
  [[nodiscard]] bool is_transparent() const { return has_body && !has_rule() && !is_constant; }
};

// Whether evaluating the expression writes nothing.
bool is_pure(const ExprPtr& expr);

// Whether it has a `parallel for` that is followed.
bool starts_threads(const Function& function);

// Sets `is_pure` and `is_cheap` from the body.
void classify(Function& function);

}  // namespace adtool::ir
