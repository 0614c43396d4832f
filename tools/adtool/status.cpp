// adtool status: lists what is edited, stale or in conflict in ejected code.
#include <llvm/Support/raw_ostream.h>

#include "output_options.h"

namespace adtool::tool {
namespace {

int run(const Invocation& invocation);

Subcommand command("status", "List what is edited, stale or in conflict in ejected code", run);
const OutputOptions output_options(command, "The folder of the ejected code");

int run(const Invocation& invocation) {
  const std::optional<edit::Options> options = output_options.read(invocation);
  if (!options) return kWrongUsage;
  const std::optional<edit::Outcome> outcome = edit::status(*options);
  if (!outcome) return kRefused;
  llvm::outs() << outcome->report;
  return kSuccess;
}

}  // namespace
}  // namespace adtool::tool
