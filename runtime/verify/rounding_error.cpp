#include "rounding_error.h"

#include <algorithm>
#include <cmath>
#include <stdexcept>

namespace ad::detail::verify {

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

// Each element is a witness, so a few need more runs. A move grows with the distance, so it stays close.
int RoundingError::sample_count(std::size_t elements) const {
  return elements < 16 && subject_.has_narrow_tensors() ? 16 : 4;
}

double RoundingError::sample(int index, const std::string& name, const Values& expected) {
  while (std::ssize(samples_) <= index) {
    const int count = static_cast<int>(samples_.size());
    const Subject nudged = subject_.nudged(count % 2 == 0 ? 1 + count / 2 : -1 - count / 2);
    Sample sample{nudged.run_reference(trial_), std::nullopt};
    if (subject_.has_narrow_tensors()) sample.precise = nudged.widened().run_reference(trial_);
    samples_.push_back(std::move(sample));
  }
  const Sample& sample = samples_[index];
  const Values values = subject_.read(sample.nudged, name, expected.size());
  if (sample.precise) return distance(values, subject_.read(*sample.precise, name, expected.size())).size;

  if (!largest_move_) largest_move_ = largest_plausible_move();
  const double move = distance(values, expected).size;
  return move <= *largest_move_ ? move : 0;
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
