#include "rounding_error.h"

#include <algorithm>
#include <cmath>
#include <stdexcept>

namespace ad::detail::verify {
namespace {

constexpr int kFewSamples = 4;
constexpr int kManySamples = 16;

}  // namespace

Distance distance(const Values& a, const Values& b) {
  Distance worst;
  for (std::size_t i = 0; i < std::min(a.size(), b.size()); ++i) {
    const double gap = std::abs(a[i] - b[i]);
    if (std::isfinite(a[i]) && std::isfinite(b[i]) && gap > worst.size) worst = {gap, i};
  }
  return worst;
}

Values RoundingError::precise(const std::string& name, const Values& expected) {
  if (!subject_.has_narrow_tensors()) return expected;
  if (!precise_) precise_ = subject_.widened().run_reference(trial_);
  Values values = subject_.read(*precise_, name, expected.size());
  const auto both_or_neither_finite = [](double a, double b) { return std::isfinite(a) == std::isfinite(b); };
  if (!std::ranges::equal(values, expected, both_or_neither_finite)) {
    throw std::runtime_error("in float64 it has another size, or is not finite in the same places");
  }
  return values;
}

bool RoundingError::rests_on_luck(std::size_t elements) const {
  return elements < kManyElements && subject_.has_narrow_tensors();
}

// Each element is a witness, so a few need more runs. A move grows with the distance, so it stays close. The
// variations of an example need more too: they are many, and at size 1 all errors stem from a few roundings.
int RoundingError::sample_count(std::size_t elements) const {
  return elements < kManyElements || !subject_.variation().empty() ? most_samples() : kFewSamples;
}

int RoundingError::most_samples() const {
  return subject_.has_narrow_tensors() || subject_.context().launches_kernels ? kManySamples : kFewSamples;
}

Subject RoundingError::nudged(std::size_t sample) const {
  const int distance = 1 + static_cast<int>(sample / 2);
  return subject_.nudged(sample % 2 == 0 ? distance : -distance);
}

// A long sum rounds in much the same way on all the nearby points, unless its terms are scaled too.
Trial RoundingError::trial_for(std::size_t sample) const {
  Trial trial = trial_;
  if (sample < kFewSamples || trial.entry == Entry::kGrad) return trial;  // f_grad takes no seed
  for (auto& [name, seed] : trial.seeds) {
    for (double& value : seed) value *= 1 - static_cast<double>(sample) / 101;
  }
  return trial;
}

void RoundingError::admit_sample(int index, const std::string& name, const Values& expected,
                                 Tolerance& tolerance) {
  while (std::ssize(samples_) <= index) {
    const Subject moved = nudged(samples_.size());
    const Trial trial = trial_for(samples_.size());
    Sample sample{moved.run_reference(trial), std::nullopt};
    if (subject_.has_narrow_tensors()) sample.precise = moved.widened().run_reference(trial);
    samples_.push_back(std::move(sample));
  }
  const Sample& sample = samples_[index];
  const Values values = subject_.read(sample.nudged, name, expected.size());
  if (sample.precise) {
    tolerance.admit(values, subject_.read(*sample.precise, name, expected.size()));
    return;
  }

  if (!largest_move_) largest_move_ = largest_plausible_move();
  if (distance(values, expected).size <= *largest_move_) tolerance.admit(values, expected);
}

// The errors keep their signs, since that of a fault stays and that of rounding does not.
double RoundingError::typical_error_of_implementation(const std::string& name, const Values& expected) {
  std::vector<Values> errors(expected.size());
  for (std::size_t i = 0; i < samples_.size(); ++i) {
    const Values actual = subject_.read(nudged(i).run_derivative(trial_for(i)), name, expected.size());
    const Values precise = subject_.read(*samples_[i].precise, name, expected.size());
    for (std::size_t j = 0; j < errors.size(); ++j) {
      const bool is_known = j < std::min(actual.size(), precise.size()) && std::isfinite(actual[j]);
      errors[j].push_back(!is_known ? HUGE_VAL : std::isfinite(precise[j]) ? actual[j] - precise[j] : 0);
    }
  }
  double typical = 0;
  for (Values& of_element : errors) {
    std::ranges::sort(of_element);
    const std::size_t middle = of_element.size() / 2;
    typical = std::max({typical, std::abs(of_element[middle - 1]), std::abs(of_element[middle])});
  }
  return typical;
}

// A value that loses half its digits has more likely taken another branch, which must not excuse an error.
double RoundingError::largest_plausible_move() const {
  const LeafAccess& access = subject_.context().access;
  double limit = 0;
  for (const std::vector<Leaf>* leaves : {&subject_.inputs(), &expected_.outputs(), &expected_.gradients()}) {
    for (const Leaf& leaf : *leaves) {
      if (!subject_.is_differentiable(leaf)) continue;
      limit = std::max(limit,
                       std::sqrt(access.layout(leaf).epsilon) * largest_finite_magnitude(access.read(leaf)));
    }
  }
  return limit;
}

}  // namespace ad::detail::verify
