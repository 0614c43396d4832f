#include "comparison.h"

#include <algorithm>
#include <cmath>

#include "ad/factories.h"
#include "ad/ops/convert.h"
#include "prover.h"
#include "verify/fusion/fusions.h"
#include "verify/rounding_error.h"

namespace ad::detail::verify::structure {
namespace {

// Both graphs run in float64, so only constants written in float32 move them apart by rounding.
constexpr double kRelativeTolerance = 1e-6;
// Beside the largest of all the values, for a gradient that is zero but for rounding.
constexpr double kNoiseTolerance = 1e-11;
// So that a starting adjoint does not hide a gradient.
constexpr double kStartSize = 1e-3;

Tensor* tensor_in(const Leaf& leaf) {
  auto* tensor = leaf.kind == Leaf::Kind::kTensor ? static_cast<Tensor*>(leaf.elements[0]) : nullptr;
  return tensor != nullptr && tensor->defined() ? tensor : nullptr;
}

Graph::Source noise(const std::string& name, double size) {
  return [key = std::hash<std::string>()(name), size](Count element) {
    const std::uint64_t bits = mix(key, element);
    return (bits % 2 == 0 ? size : -size) * (0.5 + static_cast<double>(bits >> 11) * 0x1p-53);
  };
}

struct Array {
  Layout layout;
  Id values;
};

struct Run {
  Trace trace;
  std::map<std::string, Array> arrays = {};   // the outputs and gradients that are not empty
  std::map<std::string, Array> watched = {};  // the inputs that it must not write, as it leaves them
};

// To call the implementation.
struct Way {
  Entry entry;
  bool is_in_halves;  // `f_forward` and `f_backward` in place of `f_vjp`
};

DType narrowest_in(const Trace& trace) {
  DType narrowest = kFloat64;
  for (const Operation& operation : trace.operations) {
    if (is_narrower(operation.accesses.narrowest, narrowest)) narrowest = operation.accesses.narrowest;
  }
  return narrowest;
}

class Comparison {
 public:
  Comparison(const Context& context, Graph& graph, Capture& capture, Call& arguments,
             const Placement& defaults, const InputValues& values)
      : context_(context),
        tensors_(*context.access.tensors()),
        graph_(graph),
        capture_(capture),
        arguments_(arguments),
        defaults_(defaults),
        values_(values),
        prover_(graph, context.seed) {}

  GraphReport run() {
    const ExpandFusions expand;
    expanded_fusions();
    if (values_) capture_.backend().allow_downloads();
    std::unique_ptr<Call> first = with_symbols();
    require_reference(trace(true, [&] { first->run(Entry::kReference); }));
    first_.emplace(std::move(first), false);
    for (const Leaf& input : arguments_.leaves(Part::kArguments)) {
      const Layout layout = context_.access.layout(input);
      if (layout.defined()) report_.inputs.push_back(ExampleReport::Input::of(input, layout));
    }

    std::optional<Run> forward;
    if (arguments_.has_forward()) {
      std::unique_ptr<Call> call = with_symbols();
      Trace recorded = trace(false, [&] { tensors_.record_forward(*call); });
      forward = finish(std::move(recorded), std::move(call), false);
    }
    const std::vector<Leaf>& outputs = first_->outputs();
    const bool is_one_number = !outputs.empty() && context_.access.layout(outputs[0]).size() == 1;
    std::vector<Way> ways;
    if (context_.example.has_vjp) ways.push_back({Entry::kVjp, false});
    if (context_.example.has_grad && is_one_number) ways.push_back({Entry::kGrad, false});
    if (arguments_.has_backward()) ways.push_back({Entry::kVjp, true});
    for (const Way& way : ways) {
      // Adjoints that start non-zero come first, since they show where a term goes.
      for (const bool has_starts : {true, false}) {
        if (located_ == Verdict::kDifferent && !report_.leaves_tape) break;
        const Run expected = run_reference(way.entry, has_starts);
        compare(expected, run_derivative(way, has_starts), way, has_starts);
        if (forward)
          compare(expected, *std::exchange(forward, std::nullopt), {Entry::kForward, false}, false);
      }
    }
    report_.findings = findings_.all();
    if (located_ == Verdict::kDifferent && !report_.leaves_tape) {
      // The others have not had all their trials.
      std::erase_if(report_.findings,
                    [](const Finding& finding) { return finding.verdict != Verdict::kDifferent; });
    }
    report_.reads_values = capture_.backend().has_downloaded();
    report_.fusions = expanded_fusions();
    report_.proof = {prover_.method(), prover_.error_chance()};
    return report_;
  }

 private:
  Trace trace(bool is_on_tape, const std::function<void()>& work) {
    tensors_.reset(context_.seed + 1, defaults_);
    return capture_.trace(is_on_tape, work);
  }

  static void require_reference(const Trace& trace) {
    if (trace.error) throw OutOfReach{"the reference failed: " + *trace.error};
  }

  // Each run has memory of its own, in case it writes to its inputs.
  std::unique_ptr<Call> with_symbols() {
    std::unique_ptr<Call> call = arguments_.fresh();
    for (const Leaf& leaf : call->leaves(Part::kArguments)) {
      Tensor* tensor = tensor_in(leaf);
      if (tensor == nullptr) continue;
      const Values* values = values_ ? &values_->at(leaf.name) : nullptr;
      *tensor = capture_.symbolic(*tensor, "input " + leaf.name, [values](Count i) { return (*values)[i]; });
    }
    return call;
  }

  std::unique_ptr<Call> load(Entry entry, bool has_starts) {
    std::unique_ptr<Call> call = with_symbols();
    call->shape_adjoints(first_->call());
    for (const Part part : {Part::kSeed, Part::kAdjoints}) {
      for (const Leaf& leaf : call->leaves(part)) {
        Tensor* tensor = tensor_in(leaf);
        if (tensor == nullptr || leaf.constant) continue;
        const bool is_seed = part == Part::kSeed || leaf.written;
        const std::string name = (is_seed ? "seed " : "start ") + leaf.name;
        if (!tensor->is_floating_point() || (!is_seed && !has_starts)) {
          *tensor = Tensor();
        } else if (part == Part::kSeed && entry == Entry::kGrad) {
          *tensor = ones_like(*tensor);
        } else {
          *tensor = capture_.symbolic(empty_like(*tensor), name, noise(name, is_seed ? 1 : kStartSize));
        }
      }
    }
    return call;
  }

  void collect(const std::vector<Leaf>& leaves, std::map<std::string, Array>& arrays) {
    for (const Leaf& leaf : leaves) {
      if (const Tensor* tensor = tensor_in(leaf)) {
        arrays[leaf.name] = {context_.access.layout(leaf), capture_.values_of(*tensor)};
      }
    }
  }

  Run finish(Trace trace, std::unique_ptr<Call> call, bool with_gradients) {
    Run run{std::move(trace)};
    if (run.trace.error) {
      abandoned_.push_back(std::move(call));
      return run;
    }
    std::vector<Leaf> inputs = call->leaves(Part::kArguments);
    std::erase_if(inputs, [](const Leaf& leaf) { return leaf.written; });
    collect(inputs, run.watched);
    const Results results(std::move(call), with_gradients);
    collect(results.outputs(), run.arrays);
    collect(results.gradients(), run.arrays);
    return run;
  }

  Run run_reference(Entry entry, bool has_starts) {
    std::unique_ptr<Call> call = load(entry, has_starts);
    const char* escape = nullptr;
    Trace recorded = trace(true, [&] { escape = tensors_.run_on_tape(*call).escape; });
    require_reference(recorded);
    if (escape != nullptr && !values_)
      throw OutOfReach{std::string("a value leaves the tape through '") + escape + "'"};
    report_.leaves_tape = report_.leaves_tape || escape != nullptr;
    return finish(std::move(recorded), std::move(call), true);
  }

  Run run_derivative(const Way& way, bool has_starts) {
    std::unique_ptr<Call> call = load(way.entry, has_starts);
    if (!has_starts) call->empty_adjoint_vectors();
    Trace recorded =
        trace(false, [&] { way.is_in_halves ? call->run_in_halves([] {}) : call->run(way.entry); });
    return finish(std::move(recorded), std::move(call), true);
  }

  void compare(const Run& expected, const Run& actual, const Way& way, bool has_starts) {
    const Entry entry = way.entry;
    const std::string source = (way.is_in_halves ? context_.example.function + std::string("_backward")
                                                 : Trial{entry, {}, {}}.text(context_.example)) +
                               (has_starts ? " with adjoints that start non-zero" : "");
    Side reference{expected.trace, {}};
    Side implementation{actual.trace, {}};
    if (actual.trace.error) {
      if (report_.error.empty()) report_.error = source + " failed: " + *actual.trace.error;
      return locate(reference, implementation, Verdict::kDifferent);
    }
    Verdict weakest = Verdict::kStructural;
    const auto judge = [&](const Leaf& like, const std::string& name, bool is_gradient, const auto& theirs,
                           const auto& ours) {
      if (tensor_in(like) == nullptr) return;
      Finding finding;
      finding.name = name;
      finding.is_gradient = is_gradient;
      finding.layout = context_.access.layout(like);
      finding.oracle = Oracle::kGraph;
      const Array zero{finding.layout, graph_.constant(0, std::max<Count>(finding.layout.size(), 1))};
      const Array& wanted = theirs.contains(name) ? theirs.at(name) : zero;
      const Array& given = ours.contains(name) ? ours.at(name) : is_gradient ? zero : Array{{}, zero.values};
      decide(finding, wanted, given, expected);
      if (finding.verdict > Verdict::kStructural) {
        if (finding.verdict == Verdict::kDifferent) finding.reason += ", from " + source;
        if (finding.verdict > weakest) reference.wrong = implementation.wrong = {};
        weakest = std::max(weakest, finding.verdict);
        if (finding.verdict == weakest) {
          reference.wrong.push_back(wanted.values);
          implementation.wrong.push_back(given.values);
        }
      } else if (&theirs == &expected.watched) {
        return;
      }
      findings_.add(std::move(finding));
    };

    for (const Leaf& output : first_->outputs()) {
      // A backward pass is free to put the old contents of written memory back.
      if (!output.written || entry == Entry::kForward)
        judge(output, output.name, false, expected.arrays, actual.arrays);
    }
    for (const Leaf& input : arguments_.leaves(Part::kArguments)) {
      if (entry != Entry::kForward && !input.constant && context_.access.layout(input).floating()) {
        judge(input, gradient_name(input.name), true, expected.arrays, actual.arrays);
      }
      if (actual.watched.contains(input.name))
        judge(input, input.name, false, expected.watched, actual.watched);
    }
    if (weakest > Verdict::kStructural) locate(reference, implementation, weakest);
    note_narrowing(expected.trace, actual.trace);
  }

  void decide(Finding& finding, const Array& expected, const Array& actual, const Run& reference) {
    if (actual.layout != expected.layout) {
      finding.verdict = Verdict::kDifferent;
      finding.reason = "it is " + actual.layout.text() + " on " + actual.layout.device;
      return;
    }
    if (prover_.are_equal(expected.values, actual.values)) {
      finding.verdict = Verdict::kStructural;
      return;
    }
    finding.reason = "its graph was not proved equal to the reference's";
    if (!prover_.limit().empty()) finding.reason += ": " + prover_.limit();
    const Values* wanted = values_ ? prover_.values_of(expected.values) : nullptr;
    const Values* given = values_ ? prover_.values_of(actual.values) : nullptr;
    if (wanted == nullptr || given == nullptr) return;

    const Distance worst = distance(*given, *wanted);
    finding.error = worst.size;
    finding.tolerance = kRelativeTolerance * largest_finite_magnitude(*wanted);
    for (auto array = reference.arrays.begin();
         finding.error > finding.tolerance && array != reference.arrays.end(); ++array) {
      if (const Values* other = prover_.values_of(array->second.values)) {
        finding.tolerance = std::max(finding.tolerance, kNoiseTolerance * largest_finite_magnitude(*other));
      }
    }
    finding.verdict = finding.error > finding.tolerance ? Verdict::kDifferent : Verdict::kNumeric;
    if (finding.verdict == Verdict::kNumeric) return;
    const std::string index = finding.layout.index_text(worst.element);
    finding.element = worst.element;
    finding.reason = "without rounding, " + (index.empty() ? "it" : "element " + index) + " is " +
                     number_text((*given)[worst.element], 0x1p-23) + " and should be " +
                     number_text((*wanted)[worst.element], 0x1p-23);
  }

  void locate(const Side& reference, const Side& implementation, Verdict verdict) {
    if (verdict <= located_) return;
    located_ = verdict;
    try {
      report_.divergence = find_divergence(graph_, reference, implementation,
                                           prover_.signatures(reference.trace, implementation.trace,
                                                              values_ && verdict == Verdict::kDifferent));
    } catch (const OutOfReach&) {
      report_.divergence.reset();
    }
  }

  void note_narrowing(const Trace& reference, const Trace& implementation) {
    DType allowed = narrowest_in(reference);
    for (const Leaf& input : arguments_.leaves(Part::kArguments)) {
      const Tensor* tensor = tensor_in(input);
      if (tensor != nullptr && tensor->is_floating_point() && is_narrower(tensor->dtype(), allowed))
        allowed = tensor->dtype();
    }
    for (const Operation& operation : implementation.operations) {
      if (!report_.narrowing.empty() || !is_narrower(operation.accesses.narrowest, allowed)) continue;
      report_.narrowing = operation.name + " rounds to " + name_of(operation.accesses.narrowest) +
                          ", and the reference to nothing narrower than " + name_of(allowed);
      if (!report_.divergence) report_.divergence = divergence_at(operation, report_.narrowing);
    }
  }

  const Context& context_;
  TensorSupport& tensors_;
  Graph& graph_;
  Capture& capture_;
  Call& arguments_;
  const Placement& defaults_;
  const InputValues& values_;
  Prover prover_;
  std::optional<Results> first_;                  // of the reference, for the outputs' shapes
  std::vector<std::unique_ptr<Call>> abandoned_;  // after a crash, they may not be fit to destroy
  Findings findings_;
  GraphReport report_;
  Verdict located_ = Verdict::kStructural;
};

}  // namespace

GraphReport compare_graphs(const Context& context, Graph& graph, Capture& capture, Call& arguments,
                           const Placement& defaults, const InputValues& values) {
  // It is never destroyed, since its process ends next.
  static std::optional<Comparison> comparison;
  return comparison.emplace(context, graph, capture, arguments, defaults, values).run();
}

}  // namespace ad::detail::verify::structure
