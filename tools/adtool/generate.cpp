// adtool generate: writes the derivatives of a model.
#include <llvm/Support/WithColor.h>

#include "subcommands.h"

namespace adtool::tool {
namespace {

namespace cl = llvm::cl;

const ModelOptions model_options(generate_command());

cl::opt<std::string> output("o", cl::Required, cl::value_desc("folder"),
                            cl::desc("Write MODEL.ad.h and MODEL.ad.cpp here"), cl::sub(generate_command()),
                            cl::cat(option_category()));

enum class Mode : std::uint8_t { kReverse, kForward, kHvp, kJacobian };

cl::list<Mode> modes(
    "mode", cl::CommaSeparated, cl::desc("The derivatives to write"),
    cl::values(clEnumValN(Mode::kReverse, "reverse", "f_grad, f_vjp, f_forward and f_backward (default)"),
               clEnumValN(Mode::kForward, "forward", "f_jvp"), clEnumValN(Mode::kHvp, "hvp", "f_hvp"),
               clEnumValN(Mode::kJacobian, "jacobian", "f_jacobian, with reverse and forward mode")),
    cl::sub(generate_command()), cl::cat(option_category()));

}  // namespace

cl::SubCommand& generate_command() {
  static cl::SubCommand command("generate", "Write the derivatives of a model as C++");
  return command;
}

int run_generate(const std::vector<std::string>& compiler_flags) {
  if (output.empty()) {
    llvm::WithColor::error(llvm::errs(), "adtool") << "-o needs a folder\n";
    return kWrongUsage;
  }
  GenerateOptions options = model_options.read(compiler_flags);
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

}  // namespace adtool::tool
