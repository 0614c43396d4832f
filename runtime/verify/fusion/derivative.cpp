#include "derivative.h"

#include <map>

#include "ad/factories.h"
#include "ad/host.h"
#include "ad/ops/arithmetic.h"
#include "fusions.h"
#include "parts.h"
#include "tape/graph.h"

namespace ad::detail::verify {
namespace {

using Kind = FusionPart::Kind;

// The tensors that stand for the Specs of the call whose reference is running.
class StandIns {
 public:
  StandIns() : outer_(std::exchange(current, this)) {}
  StandIns(const StandIns&) = delete;
  StandIns& operator=(const StandIns&) = delete;
  ~StandIns() { current = outer_; }

  Tensor& of(const Spec& spec) {
    const auto [found, is_new] = tensors_.try_emplace(&spec);
    if (is_new && spec.defined) found->second = zeros(spec.shape, {spec.dtype, spec.device});
    return found->second;
  }

  static inline thread_local StandIns* current = nullptr;

 private:
  StandIns* outer_;
  std::map<const Spec*, Tensor> tensors_;
};

[[noreturn]] void give_up(const FusionCall& call, const std::string& reason) {
  const FusionSite& site = call.site();
  throw CannotExpand("cannot take the derivative of " + printed_name(site.reference) + " that " +
                     printed_name(site.function) + " declares: " + reason);
}

// An adjoint's vectors start empty.
void grow_adjoints(FusionCall& call) {
  const std::vector<FusionPart> parts = call.arguments();
  for (const FusionPart& value : parts) {
    const FusionPart* adjoint = value.kind == Kind::kVector ? find_part(parts, "d_" + value.name) : nullptr;
    if (adjoint == nullptr || adjoint->kind != Kind::kVector || adjoint->integer >= value.integer ||
        call.passing(adjoint->parameter) != Passing::kMutableReference) {
      continue;
    }
    adjoint->resize(adjoint->address, static_cast<std::size_t>(value.integer));
    grow_adjoints(call);
    return;
  }
}

std::unique_ptr<FusionCall> copy_of(const FusionCall& call) {
  std::unique_ptr<FusionCall> copy = call.copy();
  if (copy == nullptr) give_up(call, "its arguments cannot be copied");
  return copy;
}

void watch(Graph& graph, FusionCall& call, const std::vector<FusionPart>& values) {
  for (const FusionPart& adjoint : call.arguments()) {
    if (!adjoint.name.starts_with("d_") || adjoint.constant) continue;
    const bool is_seed = is_within(adjoint, "d_result");
    const FusionPart* value = find_part(values, adjoint.name.substr(2));
    if (value == nullptr && !is_seed) continue;
    if (adjoint.kind == Kind::kFloat || adjoint.kind == Kind::kDouble || adjoint.kind == Kind::kOpaque) {
      give_up(call, "the tape follows only tensors, and '" + adjoint.name + "' is not one");
    }
    if (is_seed || handle_of(adjoint) == nullptr) continue;
    const bool is_spec = value->kind == Kind::kSpec;
    if (value->kind != Kind::kTensor && !is_spec) give_up(call, "'" + value->name + "' is not a tensor");
    if (adjoint.kind == Kind::kTensor && call.passing(adjoint.parameter) != Passing::kMutableReference) {
      give_up(call, "'" + adjoint.name + "' must be a Tensor& or an ad::Adjoint");
    }
    Tensor& tensor =
        is_spec ? StandIns::current->of(*static_cast<Spec*>(value->address)) : *handle_of(*value);
    if (tensor.defined() && tensor.is_floating_point()) graph.watch(tensor, *handle_of(adjoint));
  }
}

void differentiate(FusionCall& call, bool binds_result) {
  grow_adjoints(call);
  const std::unique_ptr<FusionCall> inner = copy_of(call);
  const std::vector<FusionPart> values = inner->arguments();
  StandIns stand_ins;
  Graph graph;
  watch(graph, call, values);
  inner->run_reference();
  graph.stop();
  if (graph.escape() != nullptr) {
    give_up(call, std::string("a value leaves the tape through '") + graph.escape() + "'");
  }

  // The reference has emptied those of `values` that are passed by value.
  const std::vector<FusionPart> arguments = call.arguments();
  for (const FusionPart& result : inner->result()) {
    if (result.kind == Kind::kOpaque) give_up(call, "cannot see the tensors in '" + result.name + "'");
    const Tensor* value = handle_of(result);
    if (value == nullptr || !value->defined() || !value->is_floating_point() || result.constant) continue;
    const FusionPart* d_result = find_part(arguments, "d_" + result.name);
    if (d_result == nullptr && result.name == "result") give_up(call, "'d_result' is not a tensor");
    Tensor seed = d_result != nullptr && handle_of(*d_result) != nullptr ? *handle_of(*d_result) : Tensor();
    if (!seed.defined()) continue;
    if (seed.shape() != value->shape() || seed.dtype() != value->dtype()) {
      throw std::invalid_argument(printed_name(call.site().function) + ": '" + d_result->name + "' is " +
                                  describe(seed) + ", but '" + result.name + "' is " + describe(*value));
    }
    // The kernel trusts the result that it is given. This term vanishes only if that is the right one.
    const FusionPart* given = binds_result ? find_part(arguments, result.name) : nullptr;
    if (given != nullptr && given->kind == Kind::kTensor) seed = seed + (*handle_of(*given) - *value);
    graph.seed(*value, seed);
  }
  graph.run_backward();
}

}  // namespace

const Tensor& stand_in(const Spec& spec) {
  return StandIns::current->of(spec);
}

void expand_derivative(FusionCall& call) {
  differentiate(call, /*binds_result=*/true);
}

void run_derivative_of_reference(FusionCall& call) {
  differentiate(call, /*binds_result=*/false);
}

}  // namespace ad::detail::verify
