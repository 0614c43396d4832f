#include "against_differences.h"

#include <algorithm>
#include <cmath>
#include <exception>
#include <numeric>
#include <optional>
#include <utility>

#include "extrapolation.h"

namespace ad::detail::verify {
namespace {

// Each probe costs about fifteen runs of the reference. These share out the elements that are probed alone;
// random directions cover the rest.
constexpr std::size_t kElementBudget = 2048;
constexpr std::size_t kFewestElements = 8;
constexpr std::size_t kMostElements = 256;
constexpr int kDirections = 4;

constexpr double kErrorMultiple = 8;
// A tolerance above this share of the gradient shows too little to be called a pass.
constexpr double kCoarsest = 0.05;

// The reference's slope along one element of an input, or along a direction through all of them.
struct Probe {
  std::optional<std::size_t> element;
  Values direction;
  Slope slope;

  [[nodiscard]] double project(const Values& gradient) const {
    if (element) return gradient[*element];
    return static_cast<double>(
        std::inner_product(direction.begin(), direction.end(), gradient.begin(), 0.0L));
  }
};

struct ProbedInput {
  const Leaf* input;
  std::vector<Probe> probes;
  double size = 0;  // of the largest slope that is clearly not zero
};

class Differences {
 public:
  Differences(const Subject& subject, const Trial& trial, double hidden_epsilon)
      : subject_(subject), trial_(trial), epsilon_(hidden_epsilon) {
    const LeafAccess& access = subject.context().access;
    for (const std::vector<Leaf>* leaves : {&subject.inputs(), &subject.first_run().outputs()}) {
      for (const Leaf& leaf : *leaves) {
        if (!leaf.constant) epsilon_ = std::max(epsilon_, access.layout(leaf).epsilon);
      }
    }
    for (const auto& [name, seed] : trial.seeds)
      outputs_.push_back(subject.read(subject.first_run(), name, 0));
  }

  [[nodiscard]] double epsilon() const { return epsilon_; }

  [[nodiscard]] ProbedInput probe(std::size_t index, std::size_t most_elements) const {
    const Context& context = subject_.context();
    ProbedInput probed{&subject_.inputs()[index], {}};
    const Values point = context.access.read(*probed.input);
    const Values scales = step_scales(point);

    for (const std::size_t element : chosen_elements(point.size(), most_elements, probed.input->name)) {
      Values step(point.size());
      step[element] = scales[element];
      probed.probes.push_back({element, {}, slope_along(index, point, step, scales[element])});
    }
    for (int i = 0; i < kDirections && point.size() > most_elements; ++i) {
      Values step = random_values(point.size(), 0x1p-3, context.seed, probed.input->name + std::to_string(i));
      for (std::size_t j = 0; j < step.size(); ++j) step[j] *= scales[j];
      const double length = std::sqrt(std::inner_product(step.begin(), step.end(), step.begin(), 0.0));
      const Slope slope = slope_along(index, point, step, length);
      for (double& value : step) value /= length;
      probed.probes.push_back({std::nullopt, std::move(step), slope});
    }
    for (const Probe& probe : probed.probes) {
      const double size = std::abs(probe.slope.value);
      if (size > probe.slope.error) probed.size = std::max(probed.size, size);
    }
    return probed;
  }

 private:
  // An element near zero moves as far as its neighbours do, or rounding would swamp its effect.
  static Values step_scales(const Values& point) {
    double mean = 0;
    for (const double x : point)
      mean += std::isfinite(x) ? std::abs(x) / static_cast<double>(point.size()) : 0;
    Values scales;
    for (const double x : point) {
      scales.push_back(power_of_two_near(std::isfinite(x) ? std::max(std::abs(x), mean) : mean));
    }
    return scales;
  }

  // The two ends, where loops go wrong, and one from each equal share of the rest.
  [[nodiscard]] std::vector<std::size_t> chosen_elements(std::size_t count, std::size_t most,
                                                         const std::string& name) const {
    std::vector<std::size_t> elements(std::min(count, most));
    std::iota(elements.begin(), elements.end(), 0);
    if (count <= most) return elements;
    const Values offsets = random_values(most, 0x1p-30, subject_.context().seed, name + " elements");
    const double share = static_cast<double>(count) / static_cast<double>(most);
    for (std::size_t i = 1; i + 1 < most; ++i) {
      elements[i] = static_cast<std::size_t>((static_cast<double>(i) + std::abs(offsets[i]) - 0.5) * share);
    }
    elements.back() = count - 1;
    return elements;
  }

  [[nodiscard]] Slope slope_along(std::size_t index, const Values& point, const Values& step,
                                  double length) const {
    const auto change = [&](double amount) {
      Values moved = point;
      for (std::size_t i = 0; i < moved.size(); ++i) {
        if (step[i] != 0) moved[i] += amount * step[i];
      }
      try {
        return seeded_change(subject_.evaluate(index, moved));
      } catch (const std::exception&) {
        return Change{std::nan(""), 0};  // the step has left the reference's domain
      }
    };
    Slope slope = extrapolate_slope(change, epsilon_);
    slope.value /= length;
    slope.error /= length;
    return slope;
  }

  [[nodiscard]] Change seeded_change(const Results& results) const {
    long double sum = 0;
    long double squares = 0;
    auto before = outputs_.begin();
    for (const auto& [name, seed] : trial_.seeds) {
      const Values after = subject_.read(results, name, 0);
      if (after.size() != seed.size()) return {std::nan(""), 0};
      for (std::size_t i = 0; i < seed.size(); ++i) {
        if (std::isinf(after[i]) && after[i] == (*before)[i]) continue;
        const long double term = static_cast<long double>(seed[i]) * after[i];
        sum += static_cast<long double>(seed[i]) * (after[i] - (*before)[i]);
        squares += term * term;
      }
      ++before;
    }
    return {static_cast<double>(sum), static_cast<double>(std::sqrt(squares))};
  }

  const Subject& subject_;
  const Trial& trial_;
  std::vector<Values> outputs_;  // in the order of the seeds
  double epsilon_;
};

std::string place_text(const Probe& probe, const Layout& layout) {
  if (!probe.element) return "its slope in a random direction";
  return layout.shape.empty() ? "it" : "element " + layout.index_text(*probe.element);
}

// `gradient` is what the implementation added to the adjoint, and `floor` its allowance for rounding.
Finding judge_probe(Finding finding, const Probe& probe, const Values& gradient, double factor, double size,
                    double floor) {
  const double actual = probe.project(gradient);
  const double expected = factor * probe.slope.value;
  const double uncertainty = kErrorMultiple * std::abs(factor) * probe.slope.error;
  finding.error = std::abs(actual - expected);
  finding.tolerance = uncertainty + floor;
  const std::string place = place_text(probe, finding.layout);

  if (!std::isfinite(uncertainty)) {
    finding.reason = "the reference is not finite on both sides of the point, for " + place;
  } else if (finding.error > finding.tolerance || std::isnan(finding.error)) {
    finding.verdict = Verdict::kDifferent;
    finding.element = probe.element;
    finding.reason = place + " is " + number_text(actual, 1e-9) + " and finite differences give " +
                     number_text(expected, 1e-9) + " (allowed error " + number_text(finding.tolerance) + ")";
  } else if (uncertainty > kCoarsest * size && probe.slope.rough) {
    finding.on_kink = true;
    finding.reason =
        "finite differences do not settle for " + place + ": move the example off its kink or jump";
  } else if (uncertainty > kCoarsest * size && size > 0) {
    finding.reason = "rounding leaves finite differences too coarse for " + place;
  } else {
    finding.verdict = Verdict::kNumeric;
  }
  return finding;
}

void judge(const Subject& subject, const ProbedInput& probed, double epsilon, const Trial& trial,
           const Results& actual, Findings& gradients) {
  const LeafAccess& access = subject.context().access;
  Finding finding;
  finding.name = gradient_name(probed.input->name);
  finding.is_gradient = true;
  finding.layout = access.layout(*probed.input);
  finding.oracle = Oracle::kFiniteDifferences;
  finding.empty = probed.size == 0;

  Values gradient = subject.read(actual, finding.name, finding.layout.size());
  if (gradient.size() != finding.layout.size()) {
    finding.verdict = probed.input->written ? Verdict::kUndecided : Verdict::kDifferent;
    finding.reason = "it has " + std::to_string(gradient.size()) + " elements after the call";
    gradients.add(finding);
    return;
  }
  const double size = std::abs(trial.seed_factor) * probed.size;
  double largest = size;
  if (const auto start = trial.starts.find(probed.input->name); start != trial.starts.end()) {
    for (std::size_t i = 0; i < gradient.size(); ++i) gradient[i] -= start->second[i];
    largest += largest_finite_magnitude(start->second);
  }

  const double floor = std::pow(epsilon, 2.0 / 3) * largest;
  std::optional<Finding> worst;
  for (const Probe& probe : probed.probes) {
    Finding next = judge_probe(finding, probe, gradient, trial.seed_factor, size, floor);
    if (!worst || std::pair(next.verdict, next.error) > std::pair(worst->verdict, worst->error)) {
      worst = std::move(next);
    }
  }
  if (worst->verdict == Verdict::kDifferent)
    worst->reason += ", from " + trial.text(subject.context().example);
  if (worst->verdict == Verdict::kNumeric) {
    worst->reason = "by finite differences";
    if (!probed.probes.back().element) {
      worst->reason += " in " + std::to_string(probed.probes.size() - kDirections) + " elements and " +
                       std::to_string(kDirections) + " random directions";
    }
  }
  gradients.add(*std::move(worst));
}

std::vector<std::size_t> inputs_to_probe(const Subject& subject, bool of_tensors) {
  std::vector<std::size_t> indices;
  for (std::size_t i = 0; i < subject.inputs().size(); ++i) {
    const Leaf& input = subject.inputs()[i];
    if (subject.is_differentiable(input) && subject.context().access.layout(input).size() > 0 &&
        (of_tensors || input.kind != Leaf::Kind::kTensor)) {
      indices.push_back(i);
    }
  }
  return indices;
}

void check(const Subject& subject, const std::vector<std::size_t>& indices, double hidden_epsilon,
           Findings& gradients) {
  std::vector<Trial> trials = make_trials(subject);
  const Differences differences(subject, trials[0], hidden_epsilon);
  const std::size_t most_elements =
      std::clamp(kElementBudget / indices.size(), kFewestElements, kMostElements);
  std::vector<ProbedInput> inputs;
  inputs.reserve(indices.size());
  for (const std::size_t index : indices) inputs.push_back(differences.probe(index, most_elements));

  const auto run = [&](const Trial& trial) {
    const Results actual = subject.run_derivative(trial);
    for (const ProbedInput& input : inputs)
      judge(subject, input, differences.epsilon(), trial, actual, gradients);
  };
  for (Trial& trial : trials) {
    run(trial);
    for (const ProbedInput& input : inputs) add_start(trial, subject, *input.input, input.size);
    run(trial);
  }
}

}  // namespace

void check_against_differences(const Subject& subject, bool of_tensors, double hidden_epsilon,
                               Findings& gradients) {
  const std::vector<std::size_t> indices = inputs_to_probe(subject, of_tensors);
  if (indices.empty()) return;
  if (!subject.has_narrow_tensors()) {
    check(subject, indices, hidden_epsilon, gradients);
    return;
  }
  try {
    check(subject.widened(), indices, hidden_epsilon, gradients);
  } catch (const std::exception& error) {
    for (const std::size_t index : indices) {
      Finding finding;
      finding.name = gradient_name(subject.inputs()[index].name);
      finding.is_gradient = true;
      finding.layout = subject.context().access.layout(subject.inputs()[index]);
      finding.oracle = Oracle::kFiniteDifferences;
      finding.reason = std::string("finite differences need float64, in which a call threw: ") + error.what();
      gradients.add(finding);
    }
  }
}

}  // namespace ad::detail::verify
