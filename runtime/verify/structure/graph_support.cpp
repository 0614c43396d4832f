// Captures in a child process, so that tensors without memory, a crash or a hang cannot harm the real runs.
#include "verify/graph_support.h"

#include <pthread.h>

#include <algorithm>

#include "comparison.h"
#include "normal_form.h"
#include "report_transfer.h"
#include "unseen_writes.h"
#include "verify/child_process.h"
#include "verify/last_words.h"

namespace ad::detail::verify::structure {
namespace {

constexpr int kSeconds = 600;
constexpr std::size_t kMostInputElements = std::size_t{1} << 25;
constexpr std::size_t kStackBytes = std::size_t{2560} * NormalForms::kDeepest;

GraphReport blocked(std::string obstacle) {
  GraphReport report;
  report.obstacle = std::move(obstacle);
  return report;
}

bool run_on_deep_stack(std::function<void()> work) {
  const auto start = [](void* function) -> void* {
    (*static_cast<std::function<void()>*>(function))();
    return nullptr;
  };
  pthread_attr_t attributes;
  pthread_t thread{};
  return pthread_attr_init(&attributes) == 0 && pthread_attr_setstacksize(&attributes, kStackBytes) == 0 &&
         pthread_create(&thread, &attributes, start, &work) == 0 && pthread_join(thread, nullptr) == 0;
}

// The child ends without a destructor, so the capture outlives every tensor.
GraphReport in_child(const Context& context,
                     const std::function<GraphReport(Graph&, std::optional<Capture>&)>& work) {
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(std::tmpfile(), std::fclose);
  if (file == nullptr) return blocked("there is no temporary file for its report");
  LastWords::stop_clock();
  const Fate fate = run_in_child(context.time_limit > 0 ? context.time_limit : kSeconds, [&] {
    static Graph graph;
    static std::optional<Capture> capture;
    GraphReport report;
    const bool has_run = run_on_deep_stack([&] {
      try {
        report = work(graph, capture);
      } catch (const OutOfReach& limit) {
        report = blocked(limit.reason);
      } catch (const std::exception& error) {
        report = blocked(error.what());
      }
    });
    return has_run && write_report(file.get(), report);
  });
  if (fate == Fate::kTimedOut) return blocked("the time limit was reached");
  GraphReport report;
  if (fate == Fate::kSucceeded && read_report(file.get(), report)) return report;
  return blocked("it crashes on tensors that have no memory");
}

bool is_on_host(const Context& context, Call& arguments, const Placement& defaults) {
  return defaults.device != "cuda" &&
         std::ranges::none_of(arguments.leaves(Part::kArguments),
                              [&](const Leaf& leaf) { return context.access.layout(leaf).device == "cuda"; });
}

InputValues values_of(const Context& context, Call& arguments) {
  std::vector<Leaf> leaves = arguments.leaves(Part::kArguments);
  std::erase_if(leaves, [](const Leaf& leaf) { return leaf.kind != Leaf::Kind::kTensor; });
  std::size_t elements = 0;
  for (const Leaf& leaf : leaves) elements += context.access.layout(leaf).size();
  if (elements > kMostInputElements) return std::nullopt;
  std::map<std::string, Values> values;
  for (const Leaf& leaf : leaves) values[leaf.name] = context.access.read(leaf);
  return values;
}

class Support final : public GraphSupport {
 public:
  GraphReport compare(const Context& context, Call& arguments, const Placement& defaults) override {
    const InputValues values = values_of(context, arguments);
    return in_child(context, [&](Graph& graph, std::optional<Capture>& capture) {
      capture.emplace(graph, is_on_host(context, arguments, defaults));
      return compare_graphs(context, graph, *capture, arguments, defaults, values);
    });
  }

  GraphReport compare(const Context& context, const Placement& placement) override {
    const GraphReport report = compare_example(context, placement, /*is_real=*/false);
    return report.obstacle == kNeedsValues ? compare_example(context, placement, /*is_real=*/true) : report;
  }

  std::unique_ptr<WriteWatch> watch_writes() override { return make_write_watch(); }

 private:
  static constexpr const char* kNeedsValues = "the example needs its values";

  // An example that looks at its own tensors has to be made for real.
  static GraphReport compare_example(const Context& context, const Placement& placement, bool is_real) {
    return in_child(context, [&](Graph& graph, std::optional<Capture>& capture) {
      TensorSupport& tensors = *context.access.tensors();
      if (!is_real) capture.emplace(graph, true);
      tensors.reset(context.seed, {"cpu", "float32"});
      std::unique_ptr<Call> arguments;
      try {
        arguments = context.example.make();
      } catch (const OutOfReach&) {
        return blocked(kNeedsValues);
      }
      if (is_real) capture.emplace(graph, true);
      for (const Leaf& leaf : arguments->leaves(Part::kArguments)) {
        if (leaf.kind == Leaf::Kind::kTensor) place_symbol(context, *capture, leaf, placement);
      }
      tensors.reset(context.seed, placement);
      return compare_graphs(context, graph, *capture, *arguments, tensors.defaults(), std::nullopt);
    });
  }

  static void place_symbol(const Context& context, Capture& capture, const Leaf& leaf,
                           const Placement& placement) {
    Tensor& tensor = *static_cast<Tensor*>(leaf.elements[0]);
    if (!tensor.defined()) return;
    tensor = capture.symbolic(tensor, "example " + leaf.name, nullptr);
    context.access.tensors()->convert(leaf, placement);
  }
};

}  // namespace
}  // namespace ad::detail::verify::structure

ad::detail::verify::GraphSupport& ad::detail::verify::graph_support() {
  static structure::Support support;
  return support;
}
