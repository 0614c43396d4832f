// An example's arguments, and the runs of the reference and of the implementation on them.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "ad/detail/verify/check.h"
#include "report.h"
#include "tensor_support.h"
#include "values.h"

namespace ad::detail::verify {

// Whose code is running, and so the verdict if it throws or crashes.
struct Stage {
  Verdict blame = Verdict::kUndecided;
  std::string what;
  bool operator==(const Stage&) const = default;
};

struct Context {
  const Example& example;
  LeafAccess access;
  std::uint64_t seed;
  std::function<void(const Stage&)> enter;
  std::size_t example_index = 0;
  std::optional<Recipe> recipe = {};  // where the inputs are made
  // As in Setting, but the program has its whole path.
  std::string tape_program = {}, tape_obstacle = {}, straight_through = {};
  bool structural_only = false;  // compare the graphs, and do no arithmetic
  bool large = false;            // test fusions on more than 2^31 elements too
  int time_limit = 0;            // in seconds, for one call of the code under test; 0 for none
  // As in Setting.
  std::vector<std::string> edited_files = {};
  const char* generated_source = "";
  bool launches_kernels = false;
  bool lacks_device = false;
  bool has_ranks = false;
};

// One way to call the derivative.
struct Trial {
  Entry entry = Entry::kVjp;
  std::map<std::string, Values> seeds;   // by output
  std::map<std::string, Values> starts;  // by input; an adjoint without one starts empty
  double seed_factor = 1;                // these seeds over those of the first trial

  // Sees each seed and starting adjoint before the call, and may give it another layout.
  std::function<void(const Leaf&, Part)> prepare = nullptr;
  std::function<void()> before = nullptr;  // runs last before the implementation
  // With this, `f_forward` and `f_backward` stand in for the entry, and it runs between them.
  std::function<void()> between = nullptr;

  [[nodiscard]] std::string text(const Example& example) const;
};

inline std::string gradient_name(const std::string& input) {
  return "d_" + input;
}

// A finished call, with its outputs and gradients under their printed names.
class Results {
 public:
  Results(std::unique_ptr<Call> call, bool with_gradients);

  [[nodiscard]] const Call& call() const { return *call_; }
  [[nodiscard]] const std::vector<Leaf>& outputs() const { return outputs_; }
  [[nodiscard]] const std::vector<Leaf>& gradients() const { return gradients_; }
  [[nodiscard]] const Leaf* find(const std::string& name) const;

  TapeRun tape;

 private:
  std::unique_ptr<Call> call_;
  std::vector<Leaf> outputs_;
  std::vector<Leaf> gradients_;
  std::map<std::string, const Leaf*> by_name_;
};

class Subject {
 public:
  // Runs the reference once, to learn the outputs' shapes. Tensors that the model makes go to `defaults`.
  // `variation` says how the arguments differ from the example's: "transposed tensors".
  Subject(const Context& context, std::unique_ptr<Call> arguments, Placement defaults,
          std::string variation = "");

  [[nodiscard]] const Context& context() const { return *context_; }
  [[nodiscard]] const Call& arguments() const { return *arguments_; }
  [[nodiscard]] const Placement& defaults() const { return defaults_; }
  [[nodiscard]] const std::string& variation() const { return variation_; }
  [[nodiscard]] const std::vector<Leaf>& inputs() const { return inputs_; }
  [[nodiscard]] const Results& first_run() const { return first_run_; }
  [[nodiscard]] bool is_differentiable(const Leaf& leaf) const;
  // `count` zeros where the value is missing or empty.
  [[nodiscard]] Values read(const Results& results, const std::string& name, std::size_t count) const;

  [[nodiscard]] std::string call_name(const Trial& trial) const;

  [[nodiscard]] bool has_narrow_tensors() const;
  // The same with every floating-point tensor in float64.
  [[nodiscard]] Subject widened() const;
  // The same with every differentiable input a few roundings away. Equal inputs stay equal.
  [[nodiscard]] Subject nudged(int roundings) const;

  // The reference alone, with the input at that place in `inputs()` replaced.
  [[nodiscard]] Results evaluate(std::size_t input, const Values& values) const;
  // The reference, with the tape's gradients if it has tensors.
  [[nodiscard]] Results run_reference(const Trial& trial) const;
  [[nodiscard]] std::optional<Results> run_forward() const;
  [[nodiscard]] Results run_derivative(const Trial& trial) const;
  // A call that has not run yet, with the trial's seeds and starting adjoints.
  [[nodiscard]] std::unique_ptr<Call> load(const Trial& trial) const;

 private:
  void begin(Entry entry) const;
  [[nodiscard]] Results evaluate(std::unique_ptr<Call> call) const;

  const Context* context_;
  Placement defaults_;
  std::string variation_;
  std::unique_ptr<Call> arguments_;
  std::vector<Leaf> inputs_;
  Results first_run_;
};

// For `f_vjp` with a random seed, and for `f_grad` where it applies. Their adjoints start empty.
std::vector<Trial> make_trials(const Subject& subject);

// Makes an input's adjoint start at random values, about as large as its gradient so that neither hides the
// other. A written input's adjoint holds a seed already.
void add_start(Trial& trial, const Subject& subject, const Leaf& input, double gradient_size);

}  // namespace ad::detail::verify
