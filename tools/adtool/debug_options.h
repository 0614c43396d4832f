// The options that make generated code easier to debug.
#pragma once

#include "subcommands.h"

namespace adtool::tool {

class DebugOptions {
 public:
  explicit DebugOptions(llvm::cl::SubCommand& command)
      : line_directives_("line-directives",
                         llvm::cl::desc("Add #line directives, so that debuggers show the model's lines"),
                         llvm::cl::sub(command), llvm::cl::cat(option_category())) {}

  void apply(GenerateOptions& options) const { options.line_directives = line_directives_; }

 private:
  llvm::cl::opt<bool> line_directives_;
};

}  // namespace adtool::tool
