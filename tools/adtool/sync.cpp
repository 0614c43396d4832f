// adtool sync: brings ejected code up to date with its model.
#include "output_options.h"

namespace adtool::tool {
namespace {

namespace cl = llvm::cl;

int run(const Invocation& invocation);

Subcommand command("sync", "Merge a change of the model into ejected code, and verify the result", run);
const MergeOptions merge_options(command);

cl::opt<bool> check("check", cl::desc("Write nothing, and fail if a sync is needed"), cl::sub(command),
                    cl::cat(option_category()));
cl::opt<bool> dry_run("dry-run", cl::desc("Write nothing, and print the changes as a diff"), cl::sub(command),
                      cl::cat(option_category()));

int run(const Invocation& invocation) {
  if (check && dry_run) return wrong_usage("give either --check or --dry-run");
  const std::optional<edit::Options> options = merge_options.read(invocation);
  if (!options) return kWrongUsage;
  if (dry_run) return conclude(edit::preview(*options));
  if (!check) return conclude(edit::sync(*options, merge_options.verifying()));
  const std::optional<edit::Outcome> outcome = edit::status(*options);
  return outcome ? conclude(*outcome) : kRefused;
}

}  // namespace
}  // namespace adtool::tool
