#include "against_reference.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <optional>
#include <stdexcept>

#include "rounding_error.h"

namespace ad::detail::verify {
namespace {

// The implementation may be this many times as far from the precise run as the reference is.
constexpr double kErrorMultiple = 4;

bool same_bits(const Values& a, const Values& b) {
  return std::ranges::equal(a, b, [](double x, double y) {
    return std::bit_cast<std::uint64_t>(x) == std::bit_cast<std::uint64_t>(y);
  });
}

void require_repeatable(const Subject& subject, const Results& expected) {
  const LeafAccess& access = subject.context().access;
  for (const Leaf& first : subject.first_run().outputs()) {
    const Leaf* again = expected.find(first.name);
    if (again == nullptr || !same_bits(access.read(first), access.read(*again))) {
      throw std::runtime_error("'" + first.name + "' is not the same on two calls with the same arguments");
    }
  }
}

// Judges the values of one trial.
class Comparison {
 public:
  Comparison(const Subject& subject, const Trial& trial)
      : subject_(subject), expected_(subject.run_reference(trial)), rounding_(subject, trial, expected_) {
    require_repeatable(subject, expected_);
  }

  [[nodiscard]] const Results& expected() const { return expected_; }

  // `like` has the layout that the value must have. `source` names the call that made `actual`.
  Finding judge(const Leaf& like, bool is_gradient, const Results& actual, const std::string& source) {
    const LeafAccess& access = subject_.context().access;
    Finding finding;
    finding.name = is_gradient ? gradient_name(like.name) : like.name;
    finding.is_gradient = is_gradient;
    finding.layout = access.layout(like);
    finding.oracle = is_gradient ? Oracle::kTape : Oracle::kReference;

    const Leaf* leaf = actual.find(finding.name);
    const Layout layout = leaf != nullptr ? access.layout(*leaf) : Layout();
    if (layout != finding.layout && (layout.defined() || !is_gradient)) {
      finding.verdict = Verdict::kDifferent;
      finding.reason = "it is " + layout.text() + " on " + layout.device;
    } else {
      const std::size_t count = finding.layout.size();
      judge_values(finding, subject_.read(expected_, finding.name, count),
                   subject_.read(actual, finding.name, count));
    }
    if (finding.verdict == Verdict::kDifferent) finding.reason += ", from " + source;
    return finding;
  }

 private:
  static void blame(Finding& finding, std::size_t element, double actual, double expected) {
    finding.verdict = Verdict::kDifferent;
    finding.element = element;
    const std::string index = finding.layout.index_text(element);
    finding.reason = (index.empty() ? "it" : "element " + index) + " is " +
                     number_text(actual, finding.layout.epsilon) + " and should be " +
                     number_text(expected, finding.layout.epsilon);
  }

  // Settles what no tolerance applies to: integers, infinities and NaN.
  static bool judge_exactly(Finding& finding, const Values& expected, const Values& actual) {
    std::optional<std::size_t> reference_nan;
    for (std::size_t i = 0; i < expected.size(); ++i) {
      if (std::isnan(expected[i])) {
        reference_nan = reference_nan.value_or(i);
      } else if (actual[i] != expected[i] &&
                 (!finding.layout.floating() || !std::isfinite(actual[i]) || !std::isfinite(expected[i]))) {
        blame(finding, i, actual[i], expected[i]);
        return true;
      }
    }
    if (!reference_nan) return false;
    finding.verdict = Verdict::kUndecided;
    finding.reason = "the reference itself gives NaN";
    if (expected.size() > 1) finding.reason += " at " + finding.layout.index_text(*reference_nan);
    return true;
  }

  void judge_values(Finding& finding, const Values& expected, const Values& actual) {
    if (expected.size() != actual.size()) {
      finding.reason = "the reference gives " + std::to_string(expected.size()) + " elements";
      return;
    }
    if (judge_exactly(finding, expected, actual)) return;
    finding.empty = finding.is_gradient && std::ranges::all_of(expected, [](double x) { return x == 0; });
    if (same_bits(expected, actual)) {
      finding.verdict = Verdict::kBitwise;
      return;
    }
    try {
      judge_numerically(finding, expected, actual);
    } catch (const std::exception& error) {
      finding.verdict = Verdict::kUndecided;
      finding.reason =
          std::string("its bits differ, and the reference's own error is unknown: ") + error.what();
    }
  }

  void judge_numerically(Finding& finding, const Values& expected, const Values& actual) {
    const Values precise = rounding_.precise(finding.name, expected);
    const Distance worst = distance(actual, precise);
    const double size = largest_finite_magnitude(precise);
    const double epsilon = std::max(finding.layout.epsilon, expected_.tape.epsilon);
    double own_error = std::max(distance(expected, precise).size, epsilon * size);
    // One run can be right by luck, above all where the terms of a single number cancel.
    const int samples = rounding_.sample_count(expected.size());
    for (int i = 0; i < samples && worst.size > kErrorMultiple * own_error; ++i) {
      own_error = std::max(own_error, rounding_.sample(i, finding.name, expected));
    }

    finding.error = worst.size;
    finding.tolerance = kErrorMultiple * own_error;
    // One run can be wrong by bad luck too. A fault shows on the nearby points as well, and rounding does
    // not.
    const bool is_near_miss =
        finding.error > finding.tolerance && finding.error <= kErrorMultiple * finding.tolerance;
    if (is_near_miss && finding.is_gradient && rounding_.rests_on_luck(expected.size())) {
      const double typical = rounding_.typical_error_of_implementation(finding.name, expected);
      if (typical <= finding.tolerance) {
        finding.reason = "the median on nearby points; on the example it is " + number_text(finding.error);
        finding.error = typical;
      }
    }
    if (finding.error > finding.tolerance) {
      blame(finding, worst.element, actual[worst.element], expected[worst.element]);
      finding.reason += " (allowed error " + number_text(finding.tolerance) + ")";
    } else {
      finding.verdict = Verdict::kNumeric;
      finding.empty = finding.is_gradient && finding.tolerance >= size;
    }
  }

  const Subject& subject_;
  Results expected_;
  RoundingError rounding_;
};

}  // namespace

void check_against_reference(const Subject& subject, Findings& outputs, TapeFindings& by_tape) {
  const Context& context = subject.context();
  const std::optional<Results> forward = subject.run_forward();
  const std::string forward_name = context.example.function + std::string("_forward");

  // Returns the same trial with adjoints that start non-zero.
  const auto run = [&](const Trial& trial) {
    Comparison comparison(subject, trial);
    if (by_tape.escape == nullptr) by_tape.escape = comparison.expected().tape.escape;
    const Results actual = subject.run_derivative(trial);
    const std::string source = trial.text(context.example);
    for (const Leaf& output : subject.first_run().outputs()) {
      if (forward) outputs.add(comparison.judge(output, false, *forward, forward_name));
      // A backward pass is free to put the old contents of written memory back.
      if (!output.written) outputs.add(comparison.judge(output, false, actual, source));
    }

    Trial next{trial.entry, trial.seeds, {}, trial.seed_factor};
    for (const Leaf& input : subject.inputs()) {
      if (input.kind != Leaf::Kind::kTensor || !subject.is_differentiable(input)) continue;
      by_tape.gradients.add(comparison.judge(input, true, actual, source));
      if (!trial.starts.empty()) continue;
      const Values gradient = subject.read(comparison.expected(), gradient_name(input.name), 0);
      add_start(next, subject, input, largest_finite_magnitude(gradient));
    }
    return next;
  };

  for (const Trial& trial : make_trials(subject)) {
    const Trial next = run(trial);
    if (!next.starts.empty()) run(next);
  }
}

}  // namespace ad::detail::verify
