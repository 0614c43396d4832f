// adtool eject: hands generated code to the user.
#include "output_options.h"

namespace adtool::tool {
namespace {

int run(const Invocation& invocation);

Subcommand command("eject", "Write the derivatives, or those of each --function, as yours to edit", run);
const MergeOptions merge_options(command);

int run(const Invocation& invocation) {
  const std::optional<edit::Options> options = merge_options.read(invocation);
  return options ? conclude(edit::eject(*options, merge_options.verifying())) : kWrongUsage;
}

}  // namespace
}  // namespace adtool::tool
