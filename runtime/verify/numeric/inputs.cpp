#include "inputs.h"

#include <algorithm>
#include <cmath>
#include <future>
#include <memory>
#include <utility>

#include "ad/host.h"
#include "ad/ops/convert.h"
#include "verify/child_process.h"
#include "verify/fusion/fusions.h"

namespace ad::detail::verify {
namespace {

constexpr int kProbeSeconds = 5;

std::unique_ptr<Call> call_with(const Subject& example, const Inputs& inputs) {
  std::unique_ptr<Call> call = example.arguments().fresh();
  const std::vector<Leaf> leaves = call->leaves(Part::kArguments);
  for (std::size_t i = 0; i < leaves.size(); ++i) {
    if (inputs[i].defined()) *static_cast<Tensor*>(leaves[i].elements[0]) = inputs[i];
  }
  return call;
}

bool gives_numbers(const Subject& example, const Inputs& inputs) {
  Context quiet = example.context();
  quiet.enter = [](const Stage&) {};
  const ExpandFusions expanded;
  const Subject probe(quiet, call_with(example, inputs), {"cpu", example.defaults().dtype});
  return std::ranges::none_of(probe.first_run().outputs(), [&](const Leaf& output) {
    return std::ranges::any_of(quiet.access.read(output), [](double x) { return std::isnan(x); });
  });
}

}  // namespace

Tensor tensor_in(const Leaf& leaf) {
  return leaf.kind == Leaf::Kind::kTensor ? *static_cast<const Tensor*>(leaf.elements[0]) : Tensor();
}

Inputs inputs_of(const Subject& subject) {
  Inputs inputs;
  for (const Leaf& leaf : subject.inputs()) inputs.push_back(tensor_in(leaf));
  return inputs;
}

Inputs on_host(Inputs inputs) {
  for (Tensor& input : inputs) {
    if (input.defined()) input = to(input, kCpu);
  }
  return inputs;
}

Tensor with_values(const Tensor& like, const Values& values) {
  return from_values(values.data(), values.size(), kFloat64, like.shape(), like.options());
}

Subject with_inputs(const Subject& example, const Inputs& inputs, const std::string& variation) {
  Inputs placed = inputs_of(example);
  for (std::size_t i = 0; i < placed.size(); ++i) {
    if (placed[i].defined()) placed[i] = to(inputs[i], placed[i].device());
  }
  return {example.context(), call_with(example, placed), example.defaults(), variation};
}

bool reference_accepts(const Subject& example, const Inputs& inputs,
                       const std::function<bool()>& afterwards) {
  const auto probe = [&] { return gives_numbers(example, inputs) && (!afterwards || afterwards()); };
  // OpenMP would wait for this thread's workers, which the child lacks. A new thread gets new ones.
  return run_in_child(kProbeSeconds, [&] { return std::async(std::launch::async, probe).get(); }) ==
         Fate::kSucceeded;
}

}  // namespace ad::detail::verify
