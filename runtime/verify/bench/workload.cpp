#include "workload.h"

#include <algorithm>
#include <utility>

#include "../check_example.h"
#include "tensor_timing.h"

namespace ad::detail::bench {
namespace {

using verify::Leaf;
using verify::Part;

// Reading the clock costs about a thousandth of this.
constexpr double kShortestSample = 20e-6;
constexpr std::size_t kMostSteps = 256;
constexpr std::size_t kMostElementsOfBatch = std::size_t{1} << 18;

// Little, so that the data stay in the function's domain. Yet enough roundings that an old answer is wrong.
double spread_of(const verify::Layout& layout) {
  return std::max(0x1p-8, 32 * layout.epsilon);
}

verify::Subject subject_of(const verify::Context& context, const verify::Placement& placement) {
  verify::Arguments arguments = verify::make_arguments(context, placement);
  return {context, std::move(arguments.call), arguments.defaults};
}

}  // namespace

Workload::Workload(const verify::Example& example, const Setting& setting, const Options& options)
    : timing_(setting.timing),
      context_{example, verify::LeafAccess(setting.tensors), options.seed, [](const verify::Stage&) {}},
      subject_(subject_of(context_, options.placement)),
      trial_(verify::make_trials(subject_).back()),
      seeds_(options.seed) {
  for (const std::vector<Leaf>* leaves : {&subject_.inputs(), &subject_.first_run().outputs()}) {
    for (const Leaf& leaf : *leaves)
      is_on_cuda_ = is_on_cuda_ || context_.access.layout(leaf).device == "cuda";
  }
  for (const Leaf& input : subject_.inputs()) elements_ += context_.access.layout(input).size();
}

Step Workload::prepare_step(std::uint64_t seed) const {
  Step step{seed, subject_.load(trial_)};
  step.call->empty_adjoint_vectors();
  if (timing_ != nullptr) timing_->restart(seed);
  for (const Leaf& input : step.call->leaves(Part::kArguments)) {
    if (!subject_.is_differentiable(input)) continue;
    const double spread = spread_of(context_.access.layout(input));
    if (input.kind == Leaf::Kind::kTensor) {
      timing_->scale(input, spread);
      continue;
    }
    verify::Values values = context_.access.read(input);
    const verify::Values changes = verify::random_values(values.size(), 0x1p-52, seed, input.name);
    for (std::size_t i = 0; i < values.size(); ++i) values[i] *= 1 + spread * changes[i] / 1.5;
    context_.access.write(input, values);
  }
  return step;
}

std::vector<Step> Workload::prepare(double seconds) {
  // Tensor code may draw random numbers, and the stream restarts only before a sample.
  const std::size_t most =
      timing_ != nullptr ? 1 : std::min(kMostSteps, kMostElementsOfBatch / (elements_ + 1));
  std::vector<Step> steps;
  do {
    steps.push_back(prepare_step(seeds_()));
  } while (steps.size() < most && static_cast<double>(steps.size()) * seconds < kShortestSample);
  return steps;
}

double Workload::run(std::span<Step> steps, const std::function<void(const std::function<void()>&)>& around) {
  if (timing_ != nullptr) timing_->restart(steps[0].seed + 1);
  double seconds = 0;
  const auto work = [&] {
    wait_for_device();
    const Clock::time_point start = Clock::now();
    for (const Step& step : steps) step.call->run(trial_.entry);
    wait_for_device();
    seconds = seconds_since(start);
  };
  if (around) {
    around(work);
  } else {
    work();
  }
  return seconds / static_cast<double>(steps.size());
}

void Workload::wait_for_device() const {
  if (is_on_cuda_) timing_->wait_for_cuda();
}

TimedCall Workload::record(Step finished) {
  TimedCall record{finished.seed, {}, {}};
  const verify::Results results(std::move(finished.call), /*with_gradients=*/true);
  for (const std::vector<Leaf>* leaves : {&results.outputs(), &results.gradients()}) {
    for (const Leaf& leaf : *leaves) record.results.add(context_.access, leaf);
  }
  // Made again, since the call may have written its own.
  const Step unused = prepare_step(finished.seed);
  for (const Leaf& input : unused.call->leaves(Part::kArguments)) record.inputs.add(context_.access, input);
  return record;
}

}  // namespace ad::detail::bench
