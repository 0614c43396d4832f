#include "tensor_support.h"

#include <algorithm>
#include <array>
#include <map>
#include <memory>
#include <stdexcept>
#include <utility>

#include "across_ranks.h"
#include "ad/detail/verify/check.h"
#include "ad/factories.h"
#include "ad/host.h"
#include "ad/ops/accumulate.h"
#include "ad/ops/convert.h"
#include "fusion/fusions.h"
#include "graph_support.h"
#include "numeric/against_tape.h"
#include "tape/graph.h"
#include "tape/pairing.h"

namespace ad::detail::verify {
namespace {

struct FloatingType {
  DType dtype;
  double epsilon;
};
constexpr std::array<FloatingType, 4> kFloatingTypes{
    {{kFloat64, 0x1p-52}, {kFloat32, 0x1p-23}, {kFloat16, 0x1p-10}, {kBFloat16, 0x1p-7}}};

DType dtype_named(const std::string& name) {
  for (const FloatingType& type : kFloatingTypes) {
    if (name == name_of(type.dtype)) return type.dtype;
  }
  throw std::invalid_argument("'" + name + "' is not a floating-point type");
}

Device device_named(const std::string& name) {
  const Device device = name == name_of(kCuda) ? kCuda : kCpu;
  if (!is_available(device)) throw std::runtime_error("there is no CUDA device, or no CUDA in this build");
  return device;
}

Tensor& tensor_of(const Leaf& leaf) {
  return *static_cast<Tensor*>(leaf.elements[0]);
}

using NamedTensors = std::map<std::string, Tensor*>;

// The tensors that have adjoints.
NamedTensors active_tensors(Call& call, Part part, bool only_written = false) {
  NamedTensors tensors;
  for (const Leaf& leaf : call.leaves(part)) {
    if (leaf.kind == Leaf::Kind::kTensor && !leaf.constant && (leaf.written || !only_written)) {
      tensors.emplace(leaf.name, &tensor_of(leaf));
    }
  }
  return tensors;
}

NamedTensors outputs(Call& call) {
  NamedTensors tensors = active_tensors(call, Part::kResult);
  tensors.merge(active_tensors(call, Part::kArguments, /*only_written=*/true));
  return tensors;
}

std::vector<Slot> slots(const Graph& graph, const NamedTensors& tensors) {
  std::vector<Slot> slots;
  for (const auto& [name, tensor] : tensors) slots.push_back(graph.slot_of(*tensor));
  return slots;
}

// A tensor without an entry in `adjoints` is watched into `discarded`.
void watch_arguments(Graph& graph, Call& call, const NamedTensors& adjoints, Tensor* discarded) {
  for (const auto& [name, tensor] : active_tensors(call, Part::kArguments)) {
    if (!tensor->defined() || !tensor->is_floating_point()) continue;
    const auto adjoint = adjoints.find(name);
    if (adjoint == adjoints.end() && discarded == nullptr) {
      throw std::runtime_error("it removes '" + name + "' from its argument");
    }
    graph.watch(*tensor, adjoint != adjoints.end() ? *adjoint->second : *discarded);
  }
}

class Runtime final : public TensorSupport {
 public:
  void reset(std::uint64_t seed, const Placement& defaults) override {
    manual_seed(seed);
    set_deterministic(true);
    if (!defaults.device.empty()) set_default_device(device_named(defaults.device));
    if (!defaults.dtype.empty()) set_default_dtype(dtype_named(defaults.dtype));
  }

  [[nodiscard]] Placement defaults() const override {
    return {name_of(default_device()), name_of(default_dtype())};
  }

  [[nodiscard]] Layout layout(const Leaf& leaf) const override {
    const Tensor& tensor = tensor_of(leaf);
    if (!tensor.defined()) return {};
    Layout layout{
        name_of(tensor.dtype()), {tensor.shape().begin(), tensor.shape().end()}, name_of(tensor.device())};
    for (const FloatingType& type : kFloatingTypes) {
      if (type.dtype == tensor.dtype()) layout.epsilon = type.epsilon;
    }
    return layout;
  }

  [[nodiscard]] Values read(const Leaf& leaf) const override {
    return tensor_of(leaf).defined() ? to_vector<double>(tensor_of(leaf)) : Values();
  }

  void write(const Leaf& leaf, std::span<const double> values) const override {
    Tensor& tensor = tensor_of(leaf);
    tensor = from_values(values.data(), values.size(), kFloat64, tensor.shape(), tensor.options());
  }

  void clear(const Leaf& leaf) const override { tensor_of(leaf) = Tensor(); }

  void convert(const Leaf& leaf, const Placement& placement) const override {
    Tensor& tensor = tensor_of(leaf);
    if (!tensor.defined()) return;
    if (!placement.dtype.empty() && tensor.is_floating_point())
      tensor = to(tensor, dtype_named(placement.dtype));
    if (!placement.device.empty()) tensor = to(tensor, device_named(placement.device));
  }

  void record_forward(Call& call) override {
    forward_.reset();
    auto graph = std::make_unique<Graph>();
    watch_arguments(*graph, call, {}, &unused_adjoint_);
    call.run(Entry::kForward);
    graph->stop();
    graph->drop_rules();
    forward_results_ = slots(*graph, outputs(call));
    forward_ = std::move(graph);
  }

  TapeRun run_on_tape(Call& call) override {
    std::map<std::string, Tensor> seeds;
    for (const auto& [name, seed] : active_tensors(call, Part::kSeed)) seeds[name] = take(*seed);
    for (const auto& [name, seed] : active_tensors(call, Part::kAdjoints, /*only_written=*/true)) {
      seeds[name] = take(*seed);
    }

    const ExpandFusions expanded;
    Graph graph;
    watch_arguments(graph, call, active_tensors(call, Part::kAdjoints), nullptr);
    call.run(Entry::kReference);
    graph.stop();

    const NamedTensors results = outputs(call);
    for (const auto& [name, result] : results) graph.seed(*result, take(seeds[name]));
    if (forward_ != nullptr) {
      graph.run_backward(backward_order_like(graph, slots(graph, results), *forward_, forward_results_));
    } else {
      graph.run_backward();
    }

    TapeRun run{graph.escape()};
    for (const FloatingType& type : kFloatingTypes) {
      if (graph.has_result_of(type.dtype)) run.epsilon = std::max(run.epsilon, type.epsilon);
    }
    return run;
  }

  void check_against_tape(const Subject& subject, Findings& outputs, TapeFindings& by_tape) override {
    verify::check_against_tape(subject, outputs, by_tape);
  }

  void check_fusions(const Context& context, std::vector<ExampleReport>& reports) override {
    verify::check_fusions(context, reports);
  }
  void check_across_ranks(const Context& context, const Placement& placement,
                          ExampleReport& report) override {
    verify::check_across_ranks(context, placement, report);
  }
  GraphSupport& graphs() override { return graph_support(); }

 private:
  std::unique_ptr<Graph> forward_;
  std::vector<Slot> forward_results_;
  Tensor unused_adjoint_;  // the forward pass's graph never runs
};

}  // namespace

TensorSupport* tensor_support() {
  static Runtime runtime;
  return &runtime;
}

}  // namespace ad::detail::verify
