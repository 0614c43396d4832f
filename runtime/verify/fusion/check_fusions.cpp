// Keeps the fusions that ran, and reports on each.
#include <map>
#include <mutex>

#include "ad/detail/verify/fusion.h"
#include "fusions.h"
#include "parts.h"

namespace ad::detail::verify {
namespace {

std::mutex mutex;
std::map<std::string, std::string> references;

}  // namespace

void remember(FusionCall& call) {
  const std::scoped_lock lock(mutex);
  references[printed_name(call.site().function)] = printed_name(call.site().reference);
}

void check_fusions(const Context& /*context*/, std::vector<ExampleReport>& reports) {
  for (const auto& [function, reference] : std::exchange(references, {})) {
    ExampleReport& report = reports.emplace_back();
    report.function = function;
    report.fusion_of = reference;
    report.failure = Verdict::kUndecided;
    report.reason = "its kernel has not been tested against its reference";
  }
}

}  // namespace ad::detail::verify
