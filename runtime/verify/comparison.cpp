#include "comparison.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <stdexcept>
#include <utility>

namespace ad::detail::verify {
namespace {

// Bad luck in rounding can miss the tolerance by up to this factor.
constexpr double kNearMiss = 4;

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

void blame(Finding& finding, std::size_t element, double actual, double expected) {
  finding.verdict = Verdict::kDifferent;
  finding.element = element;
  const std::string index = finding.layout.index_text(element);
  finding.reason = (index.empty() ? "it" : "element " + index) + " is " +
                   number_text(actual, finding.layout.epsilon) + " and should be " +
                   number_text(expected, finding.layout.epsilon);
}

// Settles what no tolerance applies to: integers, infinities and NaN.
bool judge_exactly(Finding& finding, const Values& expected, const Values& actual) {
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

}  // namespace

Comparison::Comparison(const Subject& subject, const Trial& trial)
    : subject_(subject), expected_(subject.run_reference(trial)), rounding_(subject, trial, expected_) {
  require_repeatable(subject, expected_);
}

std::vector<Finding> Comparison::judge_outputs(std::optional<Attempt>& forward, Attempt& derivative) {
  std::vector<Finding> findings;
  for (const Leaf& output : subject_.first_run().outputs()) {
    Finding finding;
    finding.name = output.name;
    finding.layout = subject_.context().access.layout(output);
    if (forward) findings.push_back(judge(finding, *forward));
    // A backward pass is free to put the old contents of written memory back.
    if (!output.written) findings.push_back(judge(finding, derivative));
  }
  return findings;
}

Finding Comparison::judge_gradient(const Leaf& input, Attempt& attempt, double negligible) {
  Finding finding;
  finding.name = gradient_name(input.name);
  finding.is_gradient = true;
  finding.layout = subject_.context().access.layout(input);
  finding.oracle = Oracle::kTape;
  finding.tolerance = negligible;
  return judge(std::move(finding), attempt);
}

Finding Comparison::judge(Finding finding, Attempt& attempt) {
  const Leaf* leaf = attempt.results.find(finding.name);
  const Layout layout = leaf != nullptr ? subject_.context().access.layout(*leaf) : Layout();
  if (layout != finding.layout && (layout.defined() || !finding.is_gradient)) {
    finding.verdict = Verdict::kDifferent;
    finding.reason = "it is " + layout.text() + " on " + layout.device;
  } else {
    judge_values(finding, attempt);
  }
  if (finding.verdict == Verdict::kDifferent) finding.reason += ", from " + attempt.source;
  return finding;
}

void Comparison::judge_values(Finding& finding, Attempt& attempt) {
  const Values expected = subject_.read(expected_, finding.name, finding.layout.size());
  const Values actual = subject_.read(attempt.results, finding.name, finding.layout.size());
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
    judge_numerically(finding, expected, actual, attempt);
  } catch (const std::exception& error) {
    finding.verdict = Verdict::kUndecided;
    finding.reason =
        std::string("its bits differ, and the reference's own error is unknown: ") + error.what();
  }
}

void Comparison::judge_numerically(Finding& finding, const Values& expected, const Values& actual,
                                   Attempt& attempt) {
  const Values precise = rounding_.precise(finding.name, expected);
  Tolerance tolerance(precise, finding.layout, std::max(finding.layout.epsilon, expected_.tape.epsilon));
  tolerance.admit(expected, precise);
  // One run can be right by luck, above all where the terms of a single number cancel.
  const auto widen_while_excessive = [&](int samples, const auto& measure) {
    Deviation deviation = measure();
    for (int i = 0; i < samples && deviation.is_excessive(); ++i) {
      rounding_.admit_sample(i, finding.name, expected, tolerance);
      deviation = measure();
    }
    return deviation;
  };

  const double negligible = finding.tolerance;
  Deviation worst = widen_while_excessive(rounding_.sample_count(expected.size()), [&] {
    Deviation largest = tolerance.largest(actual);
    largest.allowed = std::max(largest.allowed, negligible);
    return largest;
  });
  // One run can be wrong by bad luck too. A fault shows on the nearby points as well, and rounding does not.
  const bool is_near_miss = worst.is_excessive() && worst.error <= kNearMiss * worst.allowed;
  if (is_near_miss && rounding_.rests_on_luck(expected.size())) {
    const auto excuse = [&](double error, const std::string& how) {
      if (error > worst.allowed) return;
      finding.reason = how + " it is " + number_text(worst.error);
      worst.error = error;
    };
    if (finding.is_gradient) {
      excuse(rounding_.typical_error_of_implementation(finding.name, expected),
             "the median on nearby points; on the example");
    }
    // Each variation is another chance of bad luck, and the example has shown the precision already.
    if (worst.is_excessive() && !subject_.variation().empty()) {
      if (const std::optional<Values> wide = in_float64(finding, attempt)) {
        excuse(tolerance.largest(*wide).error, "in float64; as given, on " + subject_.variation() + ",");
      }
    }
  }
  const bool has_tensors = subject_.context().access.tensors() != nullptr;
  if (!worst.is_excessive() && has_tensors && negligible == 0 && expected.size() >= kManyElements) {
    const Deviation finer = widen_while_excessive(
        rounding_.most_samples(), [&] { return finer_deviation(finding, tolerance, actual, attempt); });
    if (finer.is_excessive()) worst = finer;
  }

  finding.error = worst.error;
  finding.tolerance = worst.allowed;
  if (worst.is_excessive()) {
    blame(finding, worst.element, actual[worst.element], expected[worst.element]);
    const bool is_largest = worst.measure == Deviation::Measure::kLargest;
    finding.reason +=
        " (" + (is_largest ? "allowed error " + number_text(worst.allowed) : worst.text()) + ")";
  } else {
    finding.verdict = Verdict::kNumeric;
    finding.empty = finding.is_gradient && tolerance.is_empty();
  }
}

Deviation Comparison::finer_deviation(const Finding& finding, const Tolerance& tolerance,
                                      const Values& actual, Attempt& attempt) const {
  const Deviation conclusive = tolerance.conclusive(actual);
  const Deviation suspicious = tolerance.suspicious(actual);
  if (conclusive.is_excessive() || !suspicious.is_excessive()) return conclusive;
  const std::optional<Values> wide = in_float64(finding, attempt);
  const bool takes_float64 = wide && !tolerance.largest(*wide).is_excessive();
  return takes_float64 && tolerance.suspicious(*wide).is_excessive() ? suspicious : conclusive;
}

std::optional<Values> Comparison::in_float64(const Finding& finding, Attempt& attempt) const {
  if (const auto widen = std::exchange(attempt.widen, nullptr)) {
    try {
      attempt.wide = widen();
    } catch (const std::exception&) {
      return std::nullopt;  // an implementation need not take any type but the example's
    }
  }
  if (!attempt.wide) return std::nullopt;
  Values values = subject_.read(*attempt.wide, finding.name, finding.layout.size());
  if (values.size() != finding.layout.size() ||
      std::ranges::any_of(values, [](double x) { return std::isnan(x); })) {
    return std::nullopt;
  }
  return values;
}

}  // namespace ad::detail::verify
