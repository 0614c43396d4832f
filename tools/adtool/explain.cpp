// adtool explain: lists what the backward pass of a model saves and recomputes, and why.
#include <llvm/Support/raw_ostream.h>

#include "subcommands.h"

namespace adtool::tool {
namespace {

const ModelOptions model_options(explain_command());

}  // namespace

llvm::cl::SubCommand& explain_command() {
  static llvm::cl::SubCommand command("explain", "List what the backward pass saves and recomputes, and why");
  return command;
}

int run_explain(const std::vector<std::string>& compiler_flags) {
  GenerateOptions options = model_options.read(compiler_flags);
  options.output_directory = ".";
  options.explains = true;
  const std::optional<Generated> generated = generate(options);
  if (!generated) return kRefused;
  llvm::outs() << generated->explanation;
  return kSuccess;
}

}  // namespace adtool::tool
