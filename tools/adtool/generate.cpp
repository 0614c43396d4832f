// adtool generate: writes the derivatives of a model.
#include "subcommands.h"

namespace adtool::tool {
namespace {

namespace cl = llvm::cl;

int run(const Invocation& invocation);

Subcommand command("generate", "Write the derivatives of a model as C++", run);
const ModelOptions model_options(command);

cl::opt<std::string> output("o", cl::Required, cl::value_desc("folder"),
                            cl::desc("Write MODEL.ad.h and MODEL.ad.cpp here"), cl::sub(command),
                            cl::cat(option_category()));

enum class Mode : std::uint8_t { kReverse, kForward, kHvp, kJacobian };

cl::list<Mode> modes(
    "mode", cl::CommaSeparated, cl::desc("The derivatives to write"),
    cl::values(clEnumValN(Mode::kReverse, "reverse", "f_grad, f_vjp, f_forward and f_backward (default)"),
               clEnumValN(Mode::kForward, "forward", "f_jvp"), clEnumValN(Mode::kHvp, "hvp", "f_hvp"),
               clEnumValN(Mode::kJacobian, "jacobian", "f_jacobian, with reverse and forward mode")),
    cl::sub(command), cl::cat(option_category()));

int run(const Invocation& invocation) {
  if (output.empty()) return wrong_usage("-o needs a folder");
  GenerateOptions options = model_options.read(invocation.compiler_flags);
  options.output_directory = output.getValue();
  options.reverse = modes.empty() || llvm::is_contained(modes, Mode::kReverse);
  options.forward = llvm::is_contained(modes, Mode::kForward);
  options.hvp = llvm::is_contained(modes, Mode::kHvp);
  options.jacobian = llvm::is_contained(modes, Mode::kJacobian);
  const std::optional<Generated> generated = generate(options);
  if (!generated) return kRefused;
  write_files(*generated, options.output_directory);
  return kSuccess;
}

}  // namespace
}  // namespace adtool::tool
