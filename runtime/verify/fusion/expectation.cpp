#include "expectation.h"

#include <algorithm>
#include <cmath>
#include <exception>

#include "ad/ad.h"
#include "fusions.h"
#include "verify/tolerance.h"

namespace ad::detail::verify {
namespace {

constexpr std::size_t kFewElements = 16;
// One run of the reference can be right by luck, and the more easily the fewer its elements.
constexpr std::size_t kSamples = 4;
constexpr std::size_t kSamplesOfFew = 24;
constexpr std::int64_t kMostElementsRead = std::int64_t{1} << 22;

// The rows of a tensor that go to the host: all of a small one. Of a large one, an even spread and the row
// in which the two sides differ most.
class RowChoice {
 public:
  RowChoice(const Tensor& actual, const Tensor& expected) {
    if (expected.numel() <= kMostElementsRead || expected.dim() < 2) return;
    width_ = expected.size(-1);
    const std::int64_t rows = expected.numel() / width_;
    const std::int64_t count = std::max<std::int64_t>(2, kMostElementsRead / width_);
    for (std::int64_t i = 0; i < count; ++i) rows_.push_back(i * (rows - 1) / (count - 1));
    const Tensor gap = expected.is_floating_point()
                           ? where(logical_or(actual == expected, isnan(expected)), 0, abs(actual - expected))
                           : to(actual != expected, kFloat32);
    rows_.push_back(static_cast<std::int64_t>(argmax(gap).item()) / width_);
  }

  [[nodiscard]] Values read(const Tensor& x) const {
    if (rows_.empty()) return to_vector<double>(x);
    return to_vector<double>(index_select(reshape(x, {-1, width_}), 0, tensor(rows_, {kInt64, x.device()})));
  }

  [[nodiscard]] std::size_t element(std::size_t position) const {
    if (rows_.empty()) return position;
    const auto width = static_cast<std::size_t>(width_);
    return (static_cast<std::size_t>(rows_[position / width]) * width) + (position % width);
  }

 private:
  std::int64_t width_ = 0;
  std::vector<std::int64_t> rows_;
};

Finding finding_for(const Effect& effect) {
  Finding finding;
  finding.name = effect.name;
  finding.is_gradient = effect.kind == Effect::Kind::kAdjoint;
  finding.layout = layout_of(effect.tensor);
  finding.verdict = Verdict::kNumeric;
  return finding;
}

Finding different(Finding finding, std::string reason) {
  finding.verdict = Verdict::kDifferent;
  finding.reason = std::move(reason);
  return finding;
}

std::string effect_text(const Effect& effect) {
  if (!effect.setting.empty()) return effect.setting;
  return effect.tensor.defined() ? describe(effect.tensor) : "empty";
}

// The first element that rounding cannot explain. Where the reference itself has no value, any will do.
std::optional<std::size_t> first_misfit(const Values& actual, const Values& expected, const Values& precise,
                                        bool is_exact) {
  for (std::size_t i = 0; i < actual.size(); ++i) {
    if (actual[i] == expected[i] || actual[i] == precise[i]) continue;
    const bool is_finite = std::isfinite(expected[i]) && std::isfinite(precise[i]);
    if (is_finite ? is_exact || !std::isfinite(actual[i]) : expected[i] == precise[i]) return i;
  }
  return std::nullopt;
}

// The reference sums in pairs, and a right kernel may sum in sequence. And a wide output of a 16-bit kernel,
// such as a row's statistics, may come from approximate functions.
double least_epsilon(const FusionInputs& inputs) {
  std::int64_t longest = 1;
  for (const Operand& operand : inputs.operands) {
    const Spec spec = operand.described();
    for (const std::int64_t size : spec.shape) longest = std::max(longest, size);
  }
  const double narrowest = inputs.epsilon();
  const double of_sums =
      std::min(narrowest, epsilon_of(kFloat32)) * std::sqrt(static_cast<double>(longest)) / 2;
  return std::max(of_sums, narrowest * narrowest);
}

Deviation worst_deviation(const Tolerance& tolerance, const Values& actual, bool only_largest) {
  const Deviation largest = tolerance.largest(actual);
  if (largest.is_excessive() || only_largest || actual.size() < kFewElements) return largest;
  const Deviation finer = tolerance.conclusive(actual);
  return finer.is_excessive() ? finer : largest;
}

}  // namespace

Layout layout_of(const Spec& spec) {
  if (!spec.defined) return {};
  return {name_of(spec.dtype),
          {spec.shape.begin(), spec.shape.end()},
          name_of(spec.device),
          epsilon_of(spec.dtype)};
}

Expectation::ReferenceRun::ReferenceRun(FusionInputs given) : inputs(std::move(given)), run(inputs) {
  run.run_reference();
}

Expectation::Expectation(FusionInputs inputs, Variants& variants, Leeway leeway)
    : variants_(variants),
      leeway_(leeway),
      rounded_(std::make_unique<ReferenceRun>(with_right_result(std::move(inputs)))),
      precise_(run_precisely(rounded_->inputs)) {}

std::unique_ptr<Expectation::ReferenceRun> Expectation::run_precisely(const FusionInputs& inputs) {
  if (inputs.epsilon() == epsilon_of(kFloat64)) return nullptr;
  try {
    return std::make_unique<ReferenceRun>(widened(inputs, kFloat64));
  } catch (const std::exception&) {
    return nullptr;  // it names a type of its own
  }
}

const Expectation::Sample& Expectation::sample(std::size_t index) {
  while (samples_.size() <= index) {
    auto rounded = std::make_unique<ReferenceRun>(variants_.nudged(inputs()));
    auto precise = run_precisely(rounded->inputs);
    samples_.push_back({std::move(rounded), std::move(precise)});
  }
  return samples_[index];
}

bool Expectation::is_finite() const {
  return std::ranges::all_of(reference().effects(), [](const Effect& effect) {
    const Tensor& x = effect.tensor;
    return effect.kind == Effect::Kind::kStorage || !x.defined() || x.numel() == 0 ||
           all(isfinite(x)).item() != 0;
  });
}

double Expectation::cancellation_allowance(const Values& precise) const {
  if (!leeway_.is_ill_conditioned) return 0;
  double size = largest_finite_magnitude(precise);
  for (const Operand& operand : inputs().operands) {
    if (operand.is_floating() && operand.role == Operand::Role::kSeed) {
      size = std::max(size, largest_magnitude(operand.value));
    }
  }
  return std::sqrt(std::min(inputs().epsilon(), epsilon_of(kFloat32))) * (size > 0 ? size : 1);
}

Finding Expectation::judge_values(const std::string& name, const Tensor& actual) {
  const Effect& effect = *reference().find(name);
  const Tensor expected = effect.tensor.defined() ? effect.tensor : zeros_like(actual);
  Finding finding = finding_for(effect);
  finding.layout = layout_of(expected);
  const RowChoice rows(actual, expected);
  const auto read = [&](const ReferenceRun* run, const Values& otherwise) {
    const Effect* other = run != nullptr ? run->run.find(name) : nullptr;
    const bool fits =
        other != nullptr && other->tensor.defined() && other->tensor.shape() == expected.shape();
    return fits ? rows.read(other->tensor) : otherwise;
  };
  const Values found = rows.read(actual);
  const Values rounded = rows.read(expected);
  Values precise = read(precise_.get(), rounded);
  const auto blame = [&](std::size_t i, const std::string& measure) {
    finding.element = rows.element(i);
    const double digits = std::min(finding.layout.epsilon, 1e-4);
    return different(finding,
                     (expected.dim() == 0 ? "it" : "element " + finding.layout.index_text(*finding.element)) +
                         " is " + number_text(found[i], digits) + " and the reference gives " +
                         number_text(rounded[i], digits) + measure);
  };
  if (const auto misfit = first_misfit(found, rounded, precise, !expected.is_floating_point()))
    return blame(*misfit, "");
  if (!expected.is_floating_point()) return finding;
  for (std::size_t i = 0; i < precise.size(); ++i) {
    if (!std::isfinite(rounded[i])) precise[i] = rounded[i];
  }

  Tolerance tolerance(precise, finding.layout,
                      std::max({finding.layout.epsilon, least_epsilon(inputs()), leeway_.least_epsilon}));

  tolerance.admit(rounded, precise);
  finding.empty = tolerance.is_empty();
  Deviation worst = worst_deviation(tolerance, found, leeway_.is_ill_conditioned);
  const std::size_t samples = found.size() < kFewElements ? kSamplesOfFew : kSamples;
  for (std::size_t i = 0;
       i < samples && worst.is_excessive() && inputs().most_elements() <= kMostElementsRead; ++i) {
    const Sample& near = sample(i);
    tolerance.admit(read(near.rounded.get(), rounded), read(near.precise.get(), precise));
    worst = worst_deviation(tolerance, found, leeway_.is_ill_conditioned);
  }
  if (worst.is_excessive()) worst.allowed = std::max(worst.allowed, cancellation_allowance(precise));
  finding.error = worst.error;
  finding.tolerance = worst.allowed;
  return worst.is_excessive() ? blame(worst.element, " (" + worst.text() + ")") : finding;
}

std::optional<Finding> Expectation::judge(const Effect& expected, const Effect& actual) {
  const Finding finding = finding_for(expected);
  if (expected.kind == Effect::Kind::kStorage && is_identical(expected.tensor, expected.operand->value)) {
    if (is_identical(actual.tensor, expected.tensor)) return std::nullopt;
    const bool is_constant = expected.operand->passing == Passing::kConstReference;
    return different(finding, is_constant ? "it changes this input, and the reference does not"
                                          : "it writes in place while another handle shares the storage");
  }
  const Tensor& tensor = actual.tensor;
  if (expected.kind == Effect::Kind::kAdjoint && tensor.defined() != expected.tensor.defined()) {
    return judge_values(expected.name, tensor.defined() ? tensor : zeros_like(expected.tensor));
  }
  if (effect_text(actual) != effect_text(expected)) {
    return different(finding,
                     "it is " + effect_text(actual) + " and the reference gives " + effect_text(expected));
  }
  return tensor.defined() ? std::optional(judge_values(expected.name, tensor)) : std::nullopt;
}

std::vector<Finding> Expectation::judge(const FusionRun& kernel) {
  std::vector<Finding> findings;
  for (const Effect& expected : reference().effects()) {
    const Effect* actual = kernel.find(expected.name);
    if (std::optional<Finding> finding = judge(expected, actual != nullptr ? *actual : Effect())) {
      findings.push_back(*std::move(finding));
    }
  }
  for (const Effect& actual : kernel.effects()) {
    if (reference().find(actual.name) == nullptr && (actual.tensor.defined() || !actual.setting.empty())) {
      findings.push_back(different(finding_for(actual), "the reference has no such value"));
    }
  }
  return findings;
}

}  // namespace ad::detail::verify
