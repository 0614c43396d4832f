#include "trials.h"

#include <algorithm>
#include <cmath>
#include <exception>
#include <utility>

#include "verify/fusion/fusions.h"

namespace ad::detail::verify {

bool is_comparable(const Subject& subject, const Results& results) {
  const auto has = [&](const std::vector<Leaf>& leaves, const auto& is_bad) {
    return std::ranges::any_of(leaves, [&](const Leaf& leaf) {
      return std::ranges::any_of(subject.context().access.read(leaf), is_bad);
    });
  };
  return !has(results.outputs(), [](double x) { return std::isnan(x); }) &&
         !has(results.gradients(), [](double x) { return !std::isfinite(x); });
}

Trial with_scaled_seeds(Trial trial, double scale) {
  for (auto& [name, seed] : trial.seeds) {
    for (double& value : seed) value *= scale;
  }
  return trial;
}

Trials::Trials(const Subject& subject, const Variation& variation, const GradientSizes& usual)
    : subject_(subject), variation_(variation), usual_(usual), side_effects_(subject) {
  for (const Leaf& input : subject.inputs()) {
    if (input.kind == Leaf::Kind::kTensor && subject.is_differentiable(input)) active_.push_back(input);
  }
}

void Trials::run() {
  // The implementation must not be blamed for what the reference does as well.
  const Subject again = with_inputs(subject_, inputs_of(subject_), subject_.variation());
  side_effects_.check_reference();
  run_forward();
  for (const Trial& plain : make_trials(subject_)) {
    if (plain.entry == Entry::kGrad && variation_.seed_scale != 1) continue;
    Trial trial = with_scaled_seeds(plain, variation_.seed_scale);
    if (variation_.arrangement != Arrangement::kContiguous) {
      trial.prepare = [arrangement = variation_.arrangement](const Leaf& leaf, Part /*part*/) {
        if (leaf.kind != Leaf::Kind::kTensor) return;
        *static_cast<Tensor*>(leaf.elements[0]) = arranged(tensor_in(leaf), arrangement);
      };
    }
    trial.between = variation_.between;
    compare(trial);
    for (const Leaf& input : active_) {
      const double size = sizes.at(gradient_name(input.name)) * std::abs(trial.seed_factor);
      add_start(trial, subject_, input, std::max(size, negligible_error(input)));
    }
    if (!trial.starts.empty()) compare(trial);
    if (trial.between) break;
  }
}

void Trials::run_forward() {
  std::optional<Results> results = subject_.run_forward();
  if (!results) return;
  side_effects_.check_implementation();
  forward_ = {*std::move(results), subject_.call_name(Trial{Entry::kForward, {}, {}})};
  if (!subject_.has_narrow_tensors()) return;
  forward_->widen = [this] {
    const ExpandFusions expanded;
    return subject_.widened().run_forward().value();
  };
}

void Trials::run_reference(const Trial& trial, std::optional<Comparison>& comparison) {
  try {
    comparison.emplace(subject_, trial);
    side_effects_.check_reference();
  } catch (const std::exception&) {
    if (variation_.text.empty()) throw;
    throw Unsuitable();
  }
  if (!variation_.text.empty() && !is_comparable(subject_, comparison->expected())) throw Unsuitable();
}

Attempt Trials::run_derivative(const Trial& trial) {
  Trial watched = trial;
  watched.prepare = [&](const Leaf& leaf, Part part) {
    if (trial.prepare) trial.prepare(leaf, part);
    if (leaf.kind != Leaf::Kind::kTensor) return;
    if (part == Part::kSeed) {
      side_effects_.protect(tensor_in(leaf), "its seed '" + gradient_name(leaf.name) + "'");
    } else if (variation_.shares_adjoints) {
      side_effects_.protect(tensor_in(leaf),
                            "the storage of '" + gradient_name(leaf.name) +
                                "', which another tensor shares; `ad::accumulate` copies it first");
    }
  };
  if (variation_.holds_back_stream) watched.before = [this] { side_effects_.hold_back_streams(); };
  Attempt attempt{subject_.run_derivative(watched), subject_.call_name(trial)};
  side_effects_.check_implementation();
  if (!subject_.has_narrow_tensors()) return attempt;
  attempt.widen = [this, trial] {
    const ExpandFusions expanded;  // a kernel is tested on its own, and in the types that it was given
    return subject_.widened().run_derivative(trial);
  };
  return attempt;
}

void Trials::compare(const Trial& trial) {
  std::optional<Comparison> comparison;
  run_reference(trial, comparison);
  if (escape == nullptr) escape = comparison->expected().tape.escape;
  Attempt derivative = run_derivative(trial);
  for (Finding& finding : comparison->judge_outputs(forward_, derivative)) outputs.add(std::move(finding));
  for (const Leaf& input : active_) {
    const std::string name = gradient_name(input.name);
    if (!sizes.contains(name))
      sizes[name] = largest_finite_magnitude(subject_.read(comparison->expected(), name, 0));
    gradients.add(comparison->judge_gradient(input, derivative, negligible_error(input)));
  }
}

// At size 1 a softmax or a norm is constant. Its gradient is then zero by one formula, and the rounding of
// terms of the usual size by another.
double Trials::negligible_error(const Leaf& input) const {
  if (!variation_.is_resized) return 0;
  const std::string name = gradient_name(input.name);
  const double epsilon = subject_.context().access.layout(input).epsilon;
  const double usual = usual_.at(name);
  return sizes.at(name) <= epsilon * usual ? std::sqrt(epsilon) * usual : 0;
}

}  // namespace ad::detail::verify
