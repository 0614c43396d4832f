// The check of `adtool verify --ranks`. The reference is the model as the only process, on the tape. The
// ranks' shards must join to its gradients, and all else that they return must add up to it.
#include "across_ranks.h"

#include <algorithm>
#include <map>

#include "ad/ad.h"
#include "check_example.h"
#include "comparison.h"
#include "distributed/world.h"
#include "tensor/body.h"

namespace ad::detail::verify {
namespace {

using detail::distributed::Alone;

Tensor& tensor_of(const Leaf& leaf) {
  return *static_cast<Tensor*>(leaf.elements[0]);
}

// `shards` gets the dimension of each argument that the example has cut with `shard`.
Subject make_subject(const Context& context, const Placement& placement, std::map<std::string, int>& shards) {
  context.enter({Verdict::kUndecided, "the example"});
  TensorSupport& tensors = *context.access.tensors();
  tensors.reset(context.seed, {"cpu", "float32"});
  std::vector<std::pair<Tensor, int>> listed;
  detail::distributed::listed_shards = &listed;
  const std::shared_ptr<void> stop_listing(nullptr,
                                           [](void*) { detail::distributed::listed_shards = nullptr; });
  std::unique_ptr<Call> call = context.example.make();
  for (const Leaf& leaf : call->leaves(Part::kArguments)) {
    if (leaf.kind != Leaf::Kind::kTensor || !tensor_of(leaf).defined()) continue;
    for (const auto& [shard, dim] : listed) {
      if (shares_storage(shard, tensor_of(leaf))) shards[gradient_name(leaf.name)] = dim;
    }
    tensors.convert(leaf, placement);
  }
  tensors.reset(context.seed, placement);
  return {context, std::move(call), tensors.defaults()};
}

// `input` stands in for a gradient that is empty on this rank.
void combine(const LeafAccess& access, const Leaf& leaf, const Tensor& input, const int* dim) {
  if (leaf.kind == Leaf::Kind::kTensor) {
    Tensor& part = tensor_of(leaf);
    if (!part.defined() && input.defined()) part = zeros_like(input);
    if (part.defined() && part.is_floating_point())
      part = dim != nullptr ? ad::distributed::all_gather(part, *dim) : ad::distributed::all_reduce(part);
  } else if (leaf.kind == Leaf::Kind::kFloat || leaf.kind == Leaf::Kind::kDouble) {
    access.write(leaf, to_vector(ad::distributed::all_reduce(tensor(access.read(leaf), {kFloat64, kCpu}))));
  }
}

}  // namespace

void check_across_ranks(const Context& context, const Placement& placement, ExampleReport& report) {
  std::map<std::string, int> shards;
  std::optional<Alone> alone(std::in_place);
  const Subject whole = make_subject(context, placement, shards);
  const std::vector<Trial> trials = make_trials(whole);
  alone.reset();
  const Subject part = make_subject(context, placement, shards);
  const std::string ranks = std::to_string(ad::distributed::world_size()) + " ranks";
  for (const Leaf& input : whole.inputs()) {
    const Layout layout = context.access.layout(input);
    if (layout.defined()) report.inputs.push_back(ExampleReport::Input::of(input, layout));
  }
  for (const Trial& trial : trials) {
    Attempt attempt{part.run_derivative(trial), part.call_name(trial) + " on " + ranks};
    for (const Leaf& output : attempt.results.outputs()) combine(context.access, output, {}, nullptr);
    for (const Leaf& input : part.inputs()) {
      const Leaf* gradient =
          part.is_differentiable(input) ? attempt.results.find(gradient_name(input.name)) : nullptr;
      const auto dim = shards.find(gradient_name(input.name));
      if (gradient != nullptr)
        combine(context.access, *gradient, input.kind == Leaf::Kind::kTensor ? tensor_of(input) : Tensor(),
                dim != shards.end() ? &dim->second : nullptr);
    }
    const Alone reference;
    Comparison comparison(whole, trial);
    if (comparison.expected().tape.escape != nullptr)
      throw CannotDecide{"a value leaves the tape, which is the only reference for several ranks"};
    std::optional<Attempt> no_forward;
    for (Finding& finding : comparison.judge_outputs(no_forward, attempt))
      report.findings.add(std::move(finding));
    for (const Leaf& input : whole.inputs()) {
      if (whole.is_differentiable(input)) report.findings.add(comparison.judge_gradient(input, attempt, 0));
    }
  }
  report.notes.push_back(ranks + " are compared with one process: " + std::to_string(shards.size()) +
                         " arguments are shards, and all else is summed");
}

}  // namespace ad::detail::verify
