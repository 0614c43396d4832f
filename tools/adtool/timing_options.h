// The options that bench and tune share: what is timed, and on which examples.
#pragma once

#include "adtool/bench/bench.h"
#include "subcommands.h"

namespace adtool::tool {

struct TimingOptions {
  TimingOptions(llvm::cl::SubCommand& command, const char* of_implementation)
      : model(command),
        implementation("impl", llvm::cl::value_desc("file"), llvm::cl::desc(of_implementation),
                       llvm::cl::sub(command), llvm::cl::cat(option_category())),
        examples("example", llvm::cl::value_desc("name"),
                 llvm::cl::desc("Time the arguments that this function returns; it needs no AD_EXAMPLE"),
                 llvm::cl::sub(command), llvm::cl::cat(option_category())),
        device("device", llvm::cl::value_desc("cpu|cuda"), llvm::cl::desc("Move the examples' tensors here"),
               llvm::cl::sub(command), llvm::cl::cat(option_category())),
        dtype("dtype", llvm::cl::value_desc("type"),
              llvm::cl::desc("Convert the examples' tensors to float64, float32, bfloat16 or float16"),
              llvm::cl::sub(command), llvm::cl::cat(option_category())) {}

  [[nodiscard]] bench::Options read(const Invocation& invocation) const {
    bench::Options options;
    options.subject.model = model.read(invocation.compiler_flags);
    options.subject.implementation.assign(implementation.begin(), implementation.end());
    options.subject.device = device;
    options.subject.dtype = dtype;
    options.examples.assign(examples.begin(), examples.end());
    return options;
  }

  ModelOptions model;
  llvm::cl::list<std::string> implementation, examples;
  llvm::cl::opt<std::string> device, dtype;
};

}  // namespace adtool::tool
