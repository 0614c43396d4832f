// All that the verifier needs of the tensor runtime, behind an interface so that plain C++ links none of it.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "ad/detail/verify/call.h"
#include "values.h"

namespace ad::detail::verify {

class Findings;
class Subject;
struct Context;
struct ExampleReport;
struct TapeFindings;
class GraphSupport;

// An empty name leaves that property alone.
struct Placement {
  std::string device;
  std::string dtype;
};

struct TapeRun {
  const char* escape = nullptr;  // what took a watched value off the tape
  double epsilon = 0;            // of the narrowest type that an operator returned
};

class TensorSupport {
 public:
  TensorSupport() = default;
  TensorSupport(const TensorSupport&) = delete;
  TensorSupport& operator=(const TensorSupport&) = delete;
  virtual ~TensorSupport() = default;

  // Restarts the random numbers, turns deterministic mode on, and sets where new tensors go.
  virtual void reset(std::uint64_t seed, const Placement& defaults) = 0;
  [[nodiscard]] virtual Placement defaults() const = 0;

  [[nodiscard]] virtual Layout layout(const Leaf& leaf) const = 0;
  [[nodiscard]] virtual Values read(const Leaf& leaf) const = 0;
  virtual void write(const Leaf& leaf, std::span<const double> values) const = 0;
  virtual void clear(const Leaf& leaf) const = 0;
  // The dtype applies only to a floating-point tensor.
  virtual void convert(const Leaf& leaf, const Placement& placement) const = 0;

  // Runs the implementation's forward pass, and keeps its order of operations for `run_on_tape`.
  virtual void record_forward(Call& call) = 0;
  // Runs the reference, then does to the call's tensor adjoints what its `f_vjp` should.
  virtual TapeRun run_on_tape(Call& call) = 0;

  // `check_against_reference` for a function of tensors.
  virtual void check_against_tape(const Subject& subject, Findings& outputs, TapeFindings& by_tape) = 0;
  // Appends a report for each fusion that has run since the last call.
  virtual void check_fusions(const Context& context, std::vector<ExampleReport>& reports) = 0;
  virtual void check_across_ranks(const Context& context, const Placement& placement,
                                  ExampleReport& report) = 0;
  virtual GraphSupport& graphs() = 0;
};

}  // namespace ad::detail::verify
