#include "against_tape.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <exception>
#include <optional>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "ad/ops/convert.h"
#include "other_sizes.h"
#include "trials.h"

namespace ad::detail::verify {
namespace {

// An example with more elements gets only the variations that its own size cannot stand in for.
constexpr std::int64_t kLargeExample = std::int64_t{1} << 22;

Verdict weakest(const Findings& findings) {
  Verdict verdict = Verdict::kBitwise;
  for (const Finding& finding : findings.all()) verdict = std::max(verdict, finding.verdict);
  return verdict;
}

std::string listed(const std::vector<std::string>& items) {
  std::string text;
  for (const std::string& item : items) text += (text.empty() ? "" : "; ") + item;
  return text;
}

bool is_large(const Inputs& inputs) {
  std::int64_t elements = 0;
  for (const Tensor& input : inputs) elements += input.defined() ? input.numel() : 0;
  return elements > kLargeExample;
}

class TapeCheck {
 public:
  TapeCheck(const Subject& example, Findings& outputs, TapeFindings& by_tape)
      : example_(example), outputs_(outputs), by_tape_(by_tape), side_effects_(example) {}

  void run() {
    check_example();
    const Inputs inputs = inputs_of(example_);
    for (const Arrangement arrangement :
         {Arrangement::kTransposed, Arrangement::kStrided, Arrangement::kOffset}) {
      if (has_passed()) check(rearranged(example_, arrangement));
      if (is_large(inputs)) break;
    }
    // Finite differences vouch for a cut tape at the example's own values only.
    if (has_passed() && by_tape_.escape == nullptr) check_other_values(inputs);
    if (!has_passed()) return;
    if (!covered_.empty()) by_tape_.notes.push_back("also run on " + listed(covered_));
    if (!refused_.empty()) by_tape_.notes.push_back("the implementation refuses " + listed(refused_));
  }

 private:
  [[nodiscard]] bool has_passed() const {
    return std::max(weakest(outputs_), weakest(by_tape_.gradients)) <= Verdict::kNumeric;
  }

  void check_example() {
    const Variation none;
    Trials trials(example_, none, sizes_);
    const auto keep = [&] {
      for (const Finding& finding : trials.outputs.all()) outputs_.add(finding);
      by_tape_.gradients = trials.gradients;
      by_tape_.escape = trials.escape;
      sizes_ = trials.sizes;
    };
    try {
      trials.run();
    } catch (...) {
      keep();
      throw;
    }
    keep();
  }

  void check_other_values(const Inputs& inputs) {
    example_.context().enter({Verdict::kUndecided, "the verifier"});
    const Inputs host = on_host(inputs);
    check_new_data(host);
    check_faint_gradients();
    if (is_large(inputs)) return;
    for (const auto& vary : {with_ignored_targets, with_masked_rows, other_sizes}) {
      if (!has_passed()) return;
      example_.context().enter({Verdict::kUndecided, "the verifier"});
      for (const Variation& variation : vary(example_, host)) check(variation);
    }
  }

  void check_new_data(const Inputs& host) {
    const Inputs data = with_new_data(example_, host);
    if (data.empty()) return;
    Variation variation{"new data at the same addresses", inputs_of(example_)};
    variation.shares_adjoints = true;
    variation.holds_back_stream = true;
    for (Tensor& input : variation.inputs) {
      if (input.defined()) input = clone(input);
    }
    const Subject before = with_inputs(example_, variation.inputs, "a copy of the example");
    std::ignore = before.run_forward();
    for (const Trial& trial : make_trials(before)) std::ignore = before.run_derivative(trial);
    for (std::size_t i = 0; i < data.size(); ++i) {
      if (data[i].defined()) copy_(variation.inputs[i], data[i]);
    }
    check(variation);

    // What the backward pass needs must be in its Saved struct, and not in a static buffer.
    if (!example_.arguments().has_backward()) return;
    Variation interleaved{"a Saved struct that is older than the last forward pass", inputs_of(example_)};
    interleaved.between = [&] { before.arguments().fresh()->run(Entry::kForward); };
    check(interleaved);
  }

  // A gradient that underflows shows little or nothing. A larger seed brings it back, as in loss scaling.
  void check_faint_gradients() {
    constexpr double kHeadroom = 8;  // for an implementation whose terms are larger than the reference's
    const auto is_faint = [&](const Finding& finding) {
      return sizes_.at(finding.name) < (finding.layout.type == name_of(kFloat16) ? 0x1p-14 : 0x1p-126);
    };
    const std::vector<Finding>& gradients = by_tape_.gradients.all();
    if (!has_passed() || !example_.has_narrow_tensors() || std::ranges::none_of(gradients, is_faint)) return;
    const Trial trial = make_trials(example_).front();
    if (trial.entry != Entry::kVjp) return;
    try {
      const Results precise = example_.widened().run_reference(trial);
      if (std::ranges::none_of(gradients, [&](const Finding& finding) {
            return is_faint(finding) && largest_finite_magnitude(example_.read(precise, finding.name, 0)) > 0;
          })) {
        return;
      }
    } catch (const std::exception&) {
      return;  // the model does not run in float64
    }
    for (const int exponent : {96, 48, 12, 8, 4}) {
      const double scale = std::ldexp(1.0, exponent);
      if (!is_comparable(example_, example_.run_reference(with_scaled_seeds(trial, kHeadroom * scale))))
        continue;
      Variation variation{"seeds scaled by 2^" + std::to_string(exponent), inputs_of(example_)};
      variation.seed_scale = scale;
      check(variation);
      return;
    }
  }

  void check(const Variation& variation) {
    if (!has_passed()) return;
    std::optional<Subject> subject;
    try {
      subject.emplace(with_inputs(example_, variation.inputs, variation.text));
    } catch (const std::exception&) {
      return;
    }
    Trials trials(*subject, variation, sizes_);
    try {
      trials.run();
      if (trials.escape != nullptr && by_tape_.escape == nullptr) return;
      covered_.push_back(variation.text);
    } catch (const Unsuitable&) {
      return;
    } catch (const SideEffect&) {
      throw;
    } catch (const std::exception& error) {
      // Code may be written for some sizes only, as long as it says so.
      if (!variation.is_resized) throw;
      refused_.push_back(variation.text + " (" + error.what() + ")");
    }
    merge(trials.outputs, outputs_);
    merge(trials.gradients, by_tape_.gradients);
    if (variation.seed_scale != 1) clear_empty_marks(trials.gradients);
  }

  void merge(const Findings& varied, Findings& kept) {
    for (Finding finding : varied.all()) {
      const Finding* usual = kept.find(finding.name);
      if (finding.verdict == Verdict::kDifferent) {
        // After an escape the tape's findings give way to finite differences, which try no variation.
        (by_tape_.escape != nullptr ? outputs_ : kept).add(std::move(finding));
      } else if (usual != nullptr) {
        finding.layout = usual->layout;
        kept.add(std::move(finding));
      }
    }
  }

  void clear_empty_marks(const Findings& scaled) {
    Findings gradients;
    for (Finding finding : by_tape_.gradients.all()) {
      finding.empty = finding.empty && scaled.find(finding.name)->empty;
      gradients.add(std::move(finding));
    }
    by_tape_.gradients = std::move(gradients);
  }

  const Subject& example_;
  Findings& outputs_;
  TapeFindings& by_tape_;
  SideEffects side_effects_;  // so that the inputs of the variations have guards too
  GradientSizes sizes_;
  std::vector<std::string> covered_;
  std::vector<std::string> refused_;
};

}  // namespace

void check_against_tape(const Subject& example, Findings& outputs, TapeFindings& by_tape) {
  TapeCheck(example, outputs, by_tape).run();
}

}  // namespace ad::detail::verify
