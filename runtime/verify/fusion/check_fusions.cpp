// Keeps the calls of the fusions that run, and tests each fusion on them.
#include <algorithm>
#include <exception>
#include <mutex>
#include <set>
#include <string_view>

#include "awkward_cases.h"
#include "fusions.h"
#include "parts.h"

namespace ad::detail::verify {
namespace {

struct SeenFusion {
  FusionSite site;
  std::set<std::string> signatures = {};
  std::vector<FusionInputs> calls = {};
  std::string obstacle = {};
};

struct Seen {
  std::mutex mutex;
  std::vector<SeenFusion> fusions;
};

Seen& seen() {
  static Seen all;
  return all;
}

SeenFusion& entry_for(const FusionSite& site) {
  std::vector<SeenFusion>& fusions = seen().fusions;
  const auto found = std::ranges::find_if(fusions, [&](const SeenFusion& fusion) {
    const FusionSite& other = fusion.site;
    return other.line == site.line && std::string_view(other.file) == site.file &&
           std::string_view(other.function) == site.function;
  });
  return found != fusions.end() ? *found : fusions.emplace_back(SeenFusion{site});
}

std::string obstacle_in(FusionCall& call) {
  for (const FusionPart& part : call.arguments()) {
    if (part.kind == FusionPart::Kind::kOpaque) {
      return "cannot see the tensors in '" + part.name +
             "'; a fusion may take tensors, numbers, and plain structs, vectors, arrays and tuples of them";
    }
  }
  return call.copy() == nullptr ? "its arguments cannot be copied" : "";
}

void describe_inputs(const FusionInputs& inputs, ExampleReport& report) {
  for (const Operand& operand : inputs.operands) {
    const Layout layout = layout_of(operand.value);
    if (layout.defined()) report.inputs.push_back({operand.name, layout, !layout.floating(), ""});
  }
}

bool has_seed(const FusionInputs& call) {
  return std::ranges::any_of(call.operands, [](const Operand& operand) {
    return operand.role == Operand::Role::kSeed && operand.value.defined();
  });
}

void run_cases(KernelTest& test, const SeenFusion& fusion) {
  using Outcome = KernelTest::Outcome;
  std::set<std::string> forms;
  std::vector<const FusionInputs*> models;
  for (const FusionInputs& call : fusion.calls) {
    const Outcome outcome = test.run_case("the calls seen", [&] { return call; });
    // Later calls come also from the awkward inputs of the whole model, which either side may reject.
    if (outcome != Outcome::kAgrees && &call == &fusion.calls.front()) {
      test.end(Verdict::kUndecided, std::string(outcome == Outcome::kRefused ? "it" : "its reference") +
                                        " throws on " + call.text() + ": " + test.last_error());
    }
    if (outcome == Outcome::kAgrees && forms.insert(form_of(call)).second) models.push_back(&call);
  }
  for (const FusionInputs* call : models) run_awkward_cases(test, *call);
  test.finish(fusion.site.is_derivative && std::ranges::none_of(fusion.calls, has_seed));
}

void check_fusion(const Context& context, const SeenFusion& fusion, ExampleReport& report) {
  report.function = printed_name(fusion.site.function);
  report.fusion_of = printed_name(fusion.site.reference);
  if (!fusion.calls.empty()) describe_inputs(fusion.calls.front(), report);
  KernelTest test(context, fusion.site, report);
  try {
    if (!fusion.obstacle.empty()) test.end(Verdict::kUndecided, fusion.obstacle);
    run_cases(test, fusion);
  } catch (const TestEnded&) {
    return;
  } catch (const std::exception& error) {
    report.failure = Verdict::kUndecided;
    report.reason = std::string("its test failed: ") + error.what();
  } catch (...) {
    report.failure = Verdict::kUndecided;
    report.reason = "it or its reference threw something that is not a std::exception";
  }
}

}  // namespace

void remember(FusionCall& call) {
  const PauseRecording pause;
  const std::scoped_lock lock(seen().mutex);
  SeenFusion& fusion = entry_for(call.site());
  if (std::string obstacle = obstacle_in(call); !obstacle.empty()) {
    fusion.obstacle = std::move(obstacle);
  } else if (fusion.signatures.insert(signature_of(call)).second) {
    fusion.calls.emplace_back(call);
  }
}

void check_fusions(const Context& context, std::vector<ExampleReport>& reports) {
  const TensorOptions defaults;
  for (const SeenFusion& fusion : std::exchange(seen().fusions, {})) {
    check_fusion(context, fusion, reports.emplace_back());
  }
  set_default_dtype(defaults.dtype);
  set_default_device(defaults.device);
  // What the tests expanded is no part of the next example.
  expanded_fusions();
}

}  // namespace ad::detail::verify
