#include "check_example.h"

#include <algorithm>
#include <cmath>
#include <exception>
#include <utility>

#include "against_differences.h"
#include "against_graphs.h"
#include "against_reference.h"
#include "against_scalar_tape.h"
#include "edits/suspect.h"
#include "find_inputs.h"

namespace ad::detail::verify {
namespace {

void require_visible(const std::vector<Leaf>& leaves) {
  for (const Leaf& leaf : leaves) {
    if (leaf.kind == Leaf::Kind::kOpaque && !leaf.constant) {
      throw CannotDecide{"cannot see the numbers in '" + leaf.name +
                         "'; an example may hold tensors, float, double, and structs, vectors, arrays and "
                         "tuples of them. For a pointer or a span, put a std::vector in the tuple"};
    }
  }
}

// A view's copy shares its numbers, so an adjoint made from it would overwrite the input.
void require_owned(Call& call, const std::vector<Leaf>& leaves) {
  const std::unique_ptr<Call> copy = call.fresh();
  const std::vector<Leaf> copies = copy->leaves(Part::kArguments);
  for (std::size_t i = 0; i < leaves.size(); ++i) {
    if (!leaves[i].constant && !leaves[i].elements.empty() && leaves[i].elements == copies[i].elements) {
      throw CannotDecide{"'" + leaves[i].name + "' does not own its numbers; put a std::vector in the tuple"};
    }
  }
}

void describe_inputs(const Subject& subject, ExampleReport& report) {
  for (const Leaf& leaf : subject.inputs()) {
    const Layout layout = subject.context().access.layout(leaf);
    if (layout.defined()) report.inputs.push_back(ExampleReport::Input::of(leaf, layout));
  }
}

// After an escape the tape's word counts only where finite differences show that it lost nothing.
const Finding* choose(const Finding* by_tape, const Finding* by_differences) {
  if (by_tape == nullptr || by_differences == nullptr) return by_tape != nullptr ? by_tape : by_differences;
  const bool confirmed =
      by_differences->verdict == Verdict::kNumeric && by_tape->verdict <= Verdict::kNumeric;
  return confirmed ? by_tape : by_differences;
}

// Such a rule is not meant to agree with any oracle, and so a difference proves no fault.
Finding excused(Finding finding, const std::string& straight_through) {
  if (finding.verdict != Verdict::kDifferent || straight_through.empty() || !(finding.error > 0) ||
      !std::isfinite(finding.error))
    return finding;
  finding.verdict = Verdict::kUndecided;
  finding.reason += ", but the rule of " + straight_through +
                    " gives a derivative to a function that has none. Written as `x + detach(g(x) - x)`, a "
                    "straight-through gradient can be checked";
  return finding;
}

// Returns the gradients that the tape for tensors cannot vouch for.
Findings check_numbers(const Subject& subject, bool of_tensors, ExampleReport& report) {
  const ScalarTapeFindings by_tape = check_against_scalar_tape(subject);
  if (!by_tape.obstacle.empty())
    report.notes.push_back("finite differences stand in, as the model does not run on the scalar tape: " +
                           by_tape.obstacle);
  if (by_tape.has_stops) {
    report.notes.emplace_back("the model stops or changes a derivative, so finite differences do not apply");
    return by_tape.gradients;
  }
  Findings by_differences;
  check_against_differences(subject, of_tensors, by_tape.epsilon, by_differences);
  if (!by_differences.all().empty() && subject.has_narrow_tensors()) {
    report.notes.emplace_back("finite differences run both sides with the tensors in float64");
  }
  Findings gradients;
  for (const Finding& finding : by_differences.all()) {
    const Finding* taped = by_tape.gradients.find(finding.name);
    gradients.add(taped != nullptr ? reconcile(*taped, finding) : finding);
  }
  return gradients;
}

void check_values(const Context& context, const Arguments& arguments, ExampleReport& report) {
  const Subject subject(context, arguments.call->fresh(), arguments.defaults);
  require_visible(subject.first_run().outputs());
  describe_inputs(subject, report);

  TapeFindings by_tape;
  try {
    check_against_reference(subject, report.findings, by_tape);
  } catch (...) {
    // A gradient that is already wrong is the likely cause.
    for (const Finding& finding : by_tape.gradients.all()) {
      if (finding.verdict == Verdict::kDifferent && by_tape.escape == nullptr) report.findings.add(finding);
    }
    throw;
  }
  report.notes.insert(report.notes.end(), by_tape.notes.begin(), by_tape.notes.end());
  const char* escape = by_tape.escape;
  if (escape != nullptr) {
    report.notes.push_back(std::string("a value leaves the tape through '") + escape +
                           "', so every gradient is also checked by finite differences");
  }
  for (const Leaf& output : subject.first_run().outputs()) {
    if (report.findings.find(output.name) != nullptr) continue;
    report.notes.push_back("what is written to '" + output.name + "' is not compared, for lack of a plain " +
                           report.function + "_forward; its gradient is");
  }
  const Findings numbers = check_numbers(subject, escape != nullptr, report);

  bool shows_something = false;
  for (const Leaf& input : subject.inputs()) {
    const std::string name = gradient_name(input.name);
    if (const Finding* finding = choose(by_tape.gradients.find(name), numbers.find(name))) {
      report.findings.add(excused(*finding, context.straight_through));
      shows_something = shows_something || !finding->empty;
    }
  }
  if (!shows_something && report.verdict() <= Verdict::kNumeric) {
    report.shows_nothing = true;
    throw CannotDecide{"no gradient differs from zero on this example, so it shows nothing"};
  }
}

GraphReport with_likely_edit(const Context& context, GraphReport graphs) {
  if (graphs.divergence) {
    graphs.divergence->edit =
        edits::likely_edit(*graphs.divergence, context.generated_source, context.edited_files);
  }
  return graphs;
}

GraphReport check_graphs(const Context& context, const Arguments& arguments) {
  context.enter({Verdict::kUndecided, "the verifier"});
  GraphReport graphs =
      context.access.tensors()->graphs().compare(context, *arguments.call, arguments.defaults);
  for (Finding& finding : graphs.findings) finding = excused(finding, context.straight_through);
  return with_likely_edit(context, std::move(graphs));
}

void conclude(const Context& context, const GraphReport& graphs, WriteWatch& writes, ExampleReport& report) {
  context.enter({Verdict::kUndecided, "the verifier"});
  std::optional<Divergence> write = writes.unseen_write();
  report.divergence.reset();
  if (report.failure == Verdict::kUndecided) return;
  if (!write) return add_graph_report(graphs, report);
  report.divergence = std::move(write);
  if (report.verdict() != Verdict::kDifferent) {
    throw CannotDecide{
        "it writes a tensor through a pointer. Put that code in a function, and declare what it computes "
        "with AD_FUSION_OF"};
  }
}

void check_graphs_alone(const Context& context, const Placement& placement, ExampleReport& report) {
  if (context.access.tensors() == nullptr || context.recipe) {
    throw CannotDecide{"--structural compares graphs of tensor operators, and this function has none"};
  }
  if (context.launches_kernels)
    throw CannotDecide{"--structural compares graphs, and the model's kernels have none"};
  context.enter({Verdict::kUndecided, "the verifier"});
  adopt_graph_report(
      with_likely_edit(context, context.access.tensors()->graphs().compare(context, placement)), report);
}

}  // namespace

Arguments make_arguments(const Context& context, const Placement& placement) {
  TensorSupport* tensors = context.access.tensors();
  context.enter(
      {Verdict::kUndecided, context.recipe ? "making the inputs" : context.example.name + std::string("()")});
  if (tensors != nullptr) tensors->reset(context.seed, {"cpu", "float32"});
  const Recipe recipe = context.recipe.value_or(Recipe());
  InputMaker maker(recipe);
  std::unique_ptr<Call> call = context.recipe ? context.example.make_up(maker) : context.example.make();
  const std::vector<Leaf> leaves = call->leaves(Part::kArguments);
  require_visible(leaves);
  require_owned(*call, leaves);

  context.enter({Verdict::kUndecided, "converting the example"});
  bool has_tensors = false;
  for (const Leaf& leaf : leaves) {
    if (leaf.kind != Leaf::Kind::kTensor || tensors == nullptr) continue;
    tensors->convert(leaf, placement);
    has_tensors = true;
  }
  if (!has_tensors && (placement.device == "cuda" || !placement.dtype.empty())) {
    throw CannotDecide{"--device and --dtype convert an example's tensors, and this one has none"};
  }
  if (tensors == nullptr) return {std::move(call)};
  tensors->reset(context.seed, placement);
  return {std::move(call), tensors->defaults(), has_tensors};
}

void check_example(const Context& context, const Placement& placement, ExampleReport& report) {
  const auto stop = [&](Verdict verdict, std::string reason) {
    if (verdict < report.failure) return;
    report.failure = verdict;
    report.reason = std::move(reason);
  };
  report.function = context.example.function;
  if (context.example.name == nullptr && !context.recipe) {
    const char* cause = context.example.make_up != nullptr
                            ? "it fails, or gives no finite result, on all the inputs that adtool made"
                            : "adtool cannot make inputs of its parameters' types";
    stop(Verdict::kUndecided, std::string("it has no example, and ") + cause +
                                  ". Write one beside it: AD_EXAMPLE(" + report.function +
                                  ") auto example() { return std::tuple{/* its arguments */}; }");
    return;
  }
  if (!context.recipe) report.example = context.example.name;
  if (!context.recipe && context.example.make == nullptr) {
    stop(Verdict::kUndecided,
         "the example does not fit: it must return a copyable std::tuple with an element of the right type "
         "for each parameter, and a std::vector for a pointer");
    return;
  }

  Stage stage;
  std::unique_ptr<WriteWatch> writes;
  Context tracked = context;
  tracked.enter = [&](const Stage& next) {
    if (next == stage) return;
    if (writes != nullptr) writes->enter(next);
    stage = next;
    context.enter(stage);
  };
  const auto attempt = [&](const auto& work) {
    try {
      work();
    } catch (const CannotDecide& limit) {
      stop(Verdict::kUndecided, limit.reason);
    } catch (const std::exception& error) {
      stop(stage.blame, stage.what + " failed: " + error.what());
    } catch (...) {
      stop(stage.blame, stage.what + " threw something that is not a std::exception");
    }
  };
  if (context.has_ranks)
    return attempt([&] { context.access.tensors()->check_across_ranks(tracked, placement, report); });
  if (context.structural_only) return attempt([&] { check_graphs_alone(tracked, placement, report); });

  GraphReport graphs;
  attempt([&] {
    if (context.lacks_device) throw CannotDecide{"the model launches kernels, and there is no CUDA device"};
    if (context.recipe) report.notes.push_back(recipe_text(context.example, *context.recipe));
    const Arguments arguments = make_arguments(tracked, placement);
    if (arguments.has_tensors && context.launches_kernels) {
      report.notes.emplace_back(
          "the model launches kernels, which have no graph, so only numbers are compared");
    } else if (arguments.has_tensors) {
      graphs = check_graphs(tracked, arguments);
      report.divergence = graphs.divergence;  // in case a real run crashes
      writes = context.access.tensors()->graphs().watch_writes();
    }
    check_values(tracked, arguments, report);
  });
  if (writes != nullptr) attempt([&] { conclude(tracked, graphs, *writes, report); });
}

}  // namespace ad::detail::verify
