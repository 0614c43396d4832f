// adtool bind: builds a model and its derivatives into a library for PyTorch.
#include "adtool/edit/edit.h"
#include "adtool/verify/verify.h"
#include "subcommands.h"

namespace adtool::tool {
namespace {

namespace cl = llvm::cl;

int run(const Invocation& invocation);

Subcommand command("bind", "Build a shared library that Python's adtool.load turns into PyTorch operators",
                   run);
const ModelOptions model_options(command);

cl::opt<std::string> library("o", cl::Required, cl::value_desc("file"),
                             cl::desc("The library, such as model.so"), cl::sub(command),
                             cl::cat(option_category()));
cl::list<std::string> implementation("impl", cl::value_desc("file"),
                                     cl::desc("Use this source or header in place of the generated code"),
                                     cl::sub(command), cl::cat(option_category()));

int run(const Invocation& invocation) {
  if (!library.getValue().ends_with(".so")) return wrong_usage("-o needs a file whose name ends in .so");
  VerifyOptions options;
  options.model = model_options.read(invocation.compiler_flags);
  options.device = "cuda";  // the library may be copied to a machine with a GPU
  options.implementation.assign(implementation.begin(), implementation.end());
  edit::add_recorded_options(options.model, options.implementation);
  build_library(options, library.getValue());
  return kSuccess;
}

}  // namespace
}  // namespace adtool::tool
