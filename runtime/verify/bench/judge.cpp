// The program that checks the results of timed calls. The implementation in it is the one that tuning started
// from, which has been verified.
#include <algorithm>
#include <cmath>
#include <stdexcept>

#include "../comparison.h"
#include "command_line.h"
#include "workload.h"

namespace ad::detail::bench {
namespace {

using namespace verify;

// As for the scalar tape.
constexpr double kErrorMultiple = 8;
constexpr double kCoarsest = 0.05;

struct Difference {
  std::string reason;
};

// Leaves a tensor empty where the record has none.
void overwrite(const LeafAccess& access, const Leaf& leaf, const RecordedLeaves& recorded) {
  const Layout layout = access.layout(leaf);
  const auto values = recorded.values.find(leaf.name);
  if (values == recorded.values.end()) {
    if (leaf.kind == Leaf::Kind::kTensor) return access.clear(leaf);
    if (layout.defined()) throw Difference{"'" + leaf.name + "' is missing"};
  } else if (!layout.defined()) {
    if (std::ranges::any_of(values->second, [](double x) { return x != 0; }))
      throw Difference{"'" + leaf.name + "' should be zero"};
  } else if (const std::string& its = recorded.layouts.at(leaf.name); its != layout_on_device(layout)) {
    throw Difference{"'" + leaf.name + "' is " + its + " and should be " + layout_on_device(layout)};
  } else if (leaf.kind != Leaf::Kind::kInteger) {
    access.write(leaf, values->second);
  } else if (values->second != leaf.integers) {
    throw Difference{"'" + leaf.name + "' has another value"};
  }
}

// The inputs come from the record, since an optimised build may round differently while it makes them.
std::unique_ptr<Call> recorded_arguments(const Subject& example, const TimedCall& call) {
  std::unique_ptr<Call> arguments = example.arguments().fresh();
  bool varies = false;
  for (const Leaf& input : arguments->leaves(Part::kArguments)) {
    overwrite(example.context().access, input, call.inputs);
    varies = varies || (example.is_differentiable(input) &&
                        largest_finite_magnitude(call.inputs.values.at(input.name)) > 0);
  }
  if (!varies) throw std::runtime_error("its inputs are all zero, so scaling them gives no new data");
  return arguments;
}

// For what the tape cannot vouch for: the reference's outputs, and the gradients of this program's own
// implementation. The tolerance comes from how far they move with the inputs a few roundings away.
class KnownAnswers {
 public:
  KnownAnswers(const Subject& subject, const Trial& trial) : trial_(trial) {
    points_.reserve(kRoundings.size());
    points_.push_back({subject.nudged(0), {}});
    points_[0].derivative = subject.run_derivative(trial);
    for (const std::vector<Leaf>* leaves : {&subject.inputs(), &subject.first_run().outputs()}) {
      for (const Leaf& leaf : *leaves) {
        if (!leaf.constant) epsilon_ = std::max(epsilon_, subject.context().access.layout(leaf).epsilon);
      }
    }
  }

  Finding judge(const std::string& name, const Layout& layout, const Results& results) {
    Finding finding;
    finding.name = name;
    const Values expected = read(0, name, layout);
    const Values actual = points_[0].subject.read(results, name, layout.size());
    if (std::ranges::any_of(expected, [](double x) { return std::isnan(x); })) {
      finding.reason = "the expected value is NaN on the timed data";
      return finding;
    }
    finding.verdict = Verdict::kNumeric;
    if (actual == expected) return finding;

    const double size = largest_finite_magnitude(expected);
    double noise = 0;
    for (std::size_t point = 1; point < kRoundings.size(); ++point)
      noise = std::max(noise, kErrorMultiple * distance(read(point, name, layout), expected).size);
    const double allowed = noise + std::pow(epsilon_, 0.75) * size;
    for (std::size_t i = 0; i < expected.size(); ++i) {
      if (actual.at(i) == expected[i] || std::abs(actual[i] - expected[i]) <= allowed) continue;
      const std::string index = layout.index_text(i);
      finding.verdict = Verdict::kDifferent;
      finding.reason = (index.empty() ? "it" : "element " + index) + " is " +
                       number_text(actual[i], layout.epsilon) + " and should be " +
                       number_text(expected[i], layout.epsilon) + " (allowed error " + number_text(allowed) +
                       ")";
      return finding;
    }
    if (noise > kCoarsest * size && noise < size) {
      finding.verdict = Verdict::kUndecided;
      finding.reason = "rounding leaves too few digits to compare";
    }
    return finding;
  }

 private:
  static constexpr std::array kRoundings{0, 1, -1, 2, -2};

  struct Point {
    Subject subject;
    std::optional<Results> derivative;
  };

  Values read(std::size_t index, const std::string& name, const Layout& layout) {
    if (index == points_.size()) {
      points_.push_back({points_[0].subject.nudged(kRoundings[index]), {}});
      points_[index].derivative = points_[index].subject.run_derivative(trial_);
    }
    const Point& point = points_[index];
    const Results& outputs = point.subject.first_run();
    return point.subject.read(outputs.find(name) != nullptr ? outputs : *point.derivative, name,
                              layout.size());
  }

  const Trial& trial_;
  std::vector<Point> points_;
  double epsilon_ = 0;
};

Attempt recorded_attempt(const Subject& subject, const Trial& trial, const TimedCall& call) {
  Attempt attempt{subject.run_derivative(trial), subject.call_name(trial)};
  for (const Leaf& output : attempt.results.outputs()) {
    if (!output.written) overwrite(subject.context().access, output, call.results);
  }
  for (const Leaf& gradient : attempt.results.gradients()) {
    if (gradient.kind != Leaf::Kind::kInteger) overwrite(subject.context().access, gradient, call.results);
  }
  return attempt;
}

std::vector<Finding> judge_call(const Workload& workload, const TimedCall& call) {
  Context context = workload.subject().context();
  context.seed = call.seed;
  const Subject subject(context, recorded_arguments(workload.subject(), call), workload.subject().defaults());
  const Trial& trial = workload.trial();
  Attempt attempt = recorded_attempt(subject, trial, call);

  std::optional<KnownAnswers> known;
  const auto against_known = [&](const std::string& name, const Leaf& like) {
    if (!known) known.emplace(subject, trial);
    return known->judge(name, context.access.layout(like), attempt.results);
  };
  std::vector<Finding> findings;
  std::optional<Comparison> tape;
  if (context.access.tensors() != nullptr) {
    std::optional<Attempt> no_forward;
    findings = tape.emplace(subject, trial).judge_outputs(no_forward, attempt);
  }
  for (const Leaf& output : subject.first_run().outputs()) {
    if (!tape && !output.written) findings.push_back(against_known(output.name, output));
  }
  for (const Leaf& input : subject.inputs()) {
    if (!subject.is_differentiable(input)) continue;
    const bool is_on_tape = input.kind == Leaf::Kind::kTensor && tape->expected().tape.escape == nullptr;
    findings.push_back(is_on_tape ? tape->judge_gradient(input, attempt, 0)
                                  : against_known(gradient_name(input.name), input));
  }
  return findings;
}

ExampleReport judge_example(std::size_t index, const Options& options, const Setting& setting) {
  ExampleReport report;
  const Workload workload(setting.examples[index], setting, options);
  try {
    for (Finding& finding : judge_call(workload, read_timed_call(options.records, index)))
      report.findings.add(std::move(finding));
  } catch (const Difference& difference) {
    report.failure = Verdict::kDifferent;
    report.reason = difference.reason;
  } catch (const std::exception& error) {
    report.failure = Verdict::kUndecided;
    report.reason = error.what();
  }
  return report;
}

Outcome judge_examples(const Options& options, const Setting& setting) {
  Report report;
  std::string text;
  for (std::size_t i = 0; i < setting.examples.size(); ++i) {
    const ExampleReport& example = report.examples.emplace_back(judge_example(i, options, setting));
    text.append("a timed call of ").append(setting.examples[i].function).append(" on ");
    text.append(setting.examples[i].name).append("() is ").append(to_string(example.verdict())) += '\n';
    if (!example.reason.empty()) text += "  " + example.reason + '\n';
    for (const Finding& finding : example.findings.all()) {
      if (finding.verdict > Verdict::kNumeric) text += "  " + finding.name + ": " + finding.reason + '\n';
    }
  }
  return {text, report.exit_status()};
}

}  // namespace

int run_judge(int argc, const char* const* argv, const Setting& setting) {
  return run_program(argc, argv, setting, judge_examples);
}

}  // namespace ad::detail::bench
