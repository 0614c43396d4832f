#include "subject.h"

#include <algorithm>
#include <limits>
#include <stdexcept>
#include <utility>

namespace ad::detail::verify {
namespace {

constexpr double kDoubleEpsilon = std::numeric_limits<double>::epsilon();

std::string entry_name(const Example& example, Entry entry) {
  constexpr std::array kSuffixes{"", "_forward", "_vjp", "_grad"};
  return example.function + std::string(kSuffixes[static_cast<std::size_t>(entry)]);
}

}  // namespace

std::string Trial::text(const Example& example) const {
  return (between ? example.function + std::string("_backward") : entry_name(example, entry)) +
         (starts.empty() ? "" : " with adjoints that start non-zero");
}

Results::Results(std::unique_ptr<Call> call, bool with_gradients)
    : call_(std::move(call)), outputs_(call_->leaves(Part::kResult)) {
  for (Leaf& leaf : call_->leaves(Part::kArguments)) {
    if (leaf.written && leaf.kind != Leaf::Kind::kOpaque) outputs_.push_back(std::move(leaf));
  }
  if (with_gradients) {
    for (Leaf& leaf : call_->leaves(Part::kAdjoints)) {
      if (leaf.constant) continue;
      leaf.name = gradient_name(leaf.name);
      gradients_.push_back(std::move(leaf));
    }
  }
  for (const Leaf& leaf : outputs_) by_name_.emplace(leaf.name, &leaf);
  for (const Leaf& leaf : gradients_) by_name_.emplace(leaf.name, &leaf);
}

const Leaf* Results::find(const std::string& name) const {
  const auto place = by_name_.find(name);
  return place == by_name_.end() ? nullptr : place->second;
}

Subject::Subject(const Context& context, std::unique_ptr<Call> arguments, Placement defaults,
                 std::string variation)
    : context_(&context),
      defaults_(std::move(defaults)),
      variation_(std::move(variation)),
      arguments_(std::move(arguments)),
      inputs_(arguments_->leaves(Part::kArguments)),
      first_run_(evaluate(arguments_->fresh())) {}

bool Subject::is_differentiable(const Leaf& leaf) const {
  return !leaf.constant && context_->access.layout(leaf).floating();
}

Values Subject::read(const Results& results, const std::string& name, std::size_t count) const {
  const Leaf* leaf = results.find(name);
  if (leaf == nullptr || !context_->access.layout(*leaf).defined()) return Values(count);
  return context_->access.read(*leaf);
}

std::string Subject::call_name(const Trial& trial) const {
  return trial.text(context_->example) + (variation_.empty() ? "" : " on " + variation_);
}

bool Subject::has_narrow_tensors() const {
  // A kernel takes only the types that it is written for, so there is nothing wider.
  if (context_->launches_kernels) return false;
  return std::ranges::any_of(inputs_, [&](const Leaf& leaf) {
    return leaf.kind == Leaf::Kind::kTensor && context_->access.layout(leaf).epsilon > kDoubleEpsilon;
  });
}

Subject Subject::widened() const {
  std::unique_ptr<Call> call = arguments_->fresh();
  for (const Leaf& leaf : call->leaves(Part::kArguments)) {
    if (leaf.kind == Leaf::Kind::kTensor) context_->access.tensors()->convert(leaf, {"", "float64"});
  }
  return {*context_, std::move(call), {defaults_.device, "float64"}, variation_};
}

Subject Subject::nudged(int roundings) const {
  const LeafAccess& access = context_->access;
  std::unique_ptr<Call> call = arguments_->fresh();
  for (const Leaf& leaf : call->leaves(Part::kArguments)) {
    if (!is_differentiable(leaf)) continue;
    const double factor = 1 + roundings * access.layout(leaf).epsilon;
    Values values = access.read(leaf);
    for (double& value : values) value *= factor;
    access.write(leaf, values);
  }
  return {*context_, std::move(call), defaults_, variation_};
}

void Subject::begin(Entry entry) const {
  const std::string name = call_name(Trial{entry, {}, {}});
  context_->enter(entry == Entry::kReference ? Stage{Verdict::kUndecided, "the reference " + name}
                                             : Stage{Verdict::kDifferent, name});
  if (TensorSupport* tensors = context_->access.tensors()) tensors->reset(context_->seed + 1, defaults_);
}

Results Subject::evaluate(std::unique_ptr<Call> call) const {
  begin(Entry::kReference);
  call->run(Entry::kReference);
  return {std::move(call), false};
}

Results Subject::evaluate(std::size_t input, const Values& values) const {
  std::unique_ptr<Call> call = arguments_->fresh();
  context_->access.write(call->leaves(Part::kArguments)[input], values);
  return evaluate(std::move(call));
}

std::unique_ptr<Call> Subject::load(const Trial& trial) const {
  context_->enter({Verdict::kUndecided, "the verifier"});
  const LeafAccess& access = context_->access;
  std::unique_ptr<Call> call = arguments_->fresh();
  call->shape_adjoints(first_run_.call());
  for (const Part part : {Part::kSeed, Part::kAdjoints}) {
    for (const Leaf& leaf : call->leaves(part)) {
      if (leaf.constant) continue;
      const auto& source = part == Part::kSeed || leaf.written ? trial.seeds : trial.starts;
      if (const auto place = source.find(leaf.name); place != source.end()) {
        access.write(leaf, place->second);
        if (trial.prepare) trial.prepare(leaf, part);
      } else {
        access.clear(leaf);
      }
    }
  }
  return call;
}

Results Subject::run_reference(const Trial& trial) const {
  TensorSupport* tensors = context_->access.tensors();
  if (tensors == nullptr) return evaluate(arguments_->fresh());
  std::unique_ptr<Call> call = load(trial);
  begin(Entry::kReference);
  const TapeRun tape = tensors->run_on_tape(*call);
  Results results(std::move(call), true);
  results.tape = tape;
  return results;
}

std::optional<Results> Subject::run_forward() const {
  if (!arguments_->has_forward()) return std::nullopt;
  std::unique_ptr<Call> call = arguments_->fresh();
  begin(Entry::kForward);
  if (TensorSupport* tensors = context_->access.tensors()) {
    tensors->record_forward(*call);
  } else {
    call->run(Entry::kForward);
  }
  return Results(std::move(call), false);
}

Results Subject::run_derivative(const Trial& trial) const {
  std::unique_ptr<Call> call = load(trial);
  if (trial.starts.empty()) call->empty_adjoint_vectors();
  begin(trial.entry);
  if (trial.before) trial.before();
  if (trial.between) {
    context_->enter({Verdict::kDifferent, call_name(trial)});
    call->run_in_halves(trial.between);
  } else {
    call->run(trial.entry);
  }
  return {std::move(call), true};
}

std::vector<Trial> make_trials(const Subject& subject) {
  const Context& context = subject.context();
  const std::vector<Leaf>& outputs = subject.first_run().outputs();
  Trial vjp;
  for (const Leaf& output : outputs) {
    if (!subject.is_differentiable(output)) continue;
    const Layout layout = context.access.layout(output);
    vjp.seeds[output.name] =
        random_values(layout.size(), layout.epsilon, context.seed, output.name + subject.variation());
  }

  const auto result = outputs.empty() ? vjp.seeds.end() : vjp.seeds.find(outputs[0].name);
  if (!context.example.has_grad || result == vjp.seeds.end() || result->second.size() != 1) {
    if (context.example.has_vjp) return {vjp};
    context.enter({Verdict::kUndecided, "checking " + entry_name(context.example, Entry::kGrad) + " alone"});
    throw std::runtime_error("the result is not one number; define " +
                             entry_name(context.example, Entry::kVjp));
  }
  double& result_seed = result->second[0];
  if (!context.example.has_vjp) {
    result_seed = 1;
    vjp.entry = Entry::kGrad;
    return {vjp};
  }
  if (result_seed == 1) result_seed = -1;  // or code that ignores the seed would pass
  Trial grad{Entry::kGrad, vjp.seeds, {}, 1 / result_seed};
  for (auto& [name, seed] : grad.seeds) {
    for (double& value : seed) value /= result_seed;
  }
  return {vjp, grad};
}

void add_start(Trial& trial, const Subject& subject, const Leaf& input, double gradient_size) {
  if (input.written) return;
  const Layout layout = subject.context().access.layout(input);
  Values start =
      random_values(layout.size(), layout.epsilon, subject.context().seed, gradient_name(input.name));
  const double scale = power_of_two_near(gradient_size);
  for (double& value : start) value *= scale;
  trial.starts[input.name] = std::move(start);
}

}  // namespace ad::detail::verify
