// adtool explain: lists what the backward pass of a model saves and recomputes, and why.
#include <llvm/Support/raw_ostream.h>

#include "subcommands.h"

namespace adtool::tool {
namespace {

int run(const Invocation& invocation);

Subcommand command("explain", "List what the backward pass saves and recomputes, and why", run);
const ModelOptions model_options(command);

int run(const Invocation& invocation) {
  GenerateOptions options = model_options.read(invocation.compiler_flags);
  options.output_directory = ".";
  options.explains = true;
  const std::optional<Generated> generated = generate(options);
  if (!generated) return kRefused;
  llvm::outs() << generated->explanation;
  return kSuccess;
}

}  // namespace
}  // namespace adtool::tool
