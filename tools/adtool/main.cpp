// The adtool command: parses the command line and runs one subcommand.
#include <llvm/ADT/StringExtras.h>
#include <llvm/Config/llvm-config.h>
#include <llvm/Support/InitLLVM.h>
#include <llvm/Support/WithColor.h>

#include <algorithm>
#include <exception>
#include <string_view>

#include "subcommands.h"

namespace adtool::tool {

namespace cl = llvm::cl;

namespace {

std::vector<Subcommand*>& subcommands() {
  static std::vector<Subcommand*> all;
  return all;
}

}  // namespace

Subcommand::Subcommand(const char* name, const char* description, Run run)
    : cl::SubCommand(name, description), run(run) {
  subcommands().push_back(this);
}

int wrong_usage(const std::string& message) {
  llvm::WithColor::error(llvm::errs(), "adtool") << message << '\n';
  return kWrongUsage;
}

std::string placement_error(const cl::opt<std::string>& device, const cl::opt<std::string>& dtype) {
  if (device.getNumOccurrences() > 0 && !llvm::is_contained({"cpu", "cuda"}, device.getValue())) {
    return "--device is cpu or cuda, not '" + device + "'";
  }
  if (dtype.getNumOccurrences() > 0 &&
      !llvm::is_contained({"float64", "float32", "bfloat16", "float16"}, dtype.getValue())) {
    return "--dtype is float64, float32, bfloat16 or float16, not '" + dtype + "'";
  }
  return "";
}

cl::OptionCategory& option_category() {
  static cl::OptionCategory category("adtool options");
  return category;
}

ModelOptions::ModelOptions(cl::SubCommand& command)
    : model_(cl::Positional, cl::Required, cl::desc("<model> [-- <compiler flags>]"), cl::sub(command),
             cl::cat(option_category())),
      functions_("function", cl::value_desc("name"),
                 cl::desc("Differentiate this function too, as if marked AD_DIFFERENTIABLE"),
                 cl::sub(command), cl::cat(option_category())),
      const_parameters_("const", cl::value_desc("parameter"),
                        cl::desc("Give this parameter no adjoint, as if marked AD_CONST"), cl::sub(command),
                        cl::cat(option_category())),
      optimize_("optimize", cl::desc("Fuse tensor operators into kernels; for reverse mode only"),
                cl::sub(command), cl::cat(option_category())),
      build_directory_(
          "p", cl::value_desc("path"),
          cl::desc("Take the compiler flags from this compile_commands.json, its folder or a .txt"),
          cl::sub(command), cl::cat(option_category())) {}

GenerateOptions ModelOptions::read(const std::vector<std::string>& compiler_flags) const {
  return {.model = model_.getValue(),
          .output_directory = {},
          .functions = {functions_.begin(), functions_.end()},
          .const_parameters = {const_parameters_.begin(), const_parameters_.end()},
          .build_directory = build_directory_.getValue(),
          .compiler_flags = compiler_flags,
          .optimize = optimize_};
}

}  // namespace adtool::tool

int main(int argc, char** argv) {
  using namespace adtool::tool;
  const llvm::InitLLVM llvm_runtime(argc, argv);
  llvm::setBugReportMsg(
      "adtool has crashed, which is a bug in it. Please report it with the model and this trace.\n");
  char** flags = std::find(argv, argv + argc, std::string_view("--"));
  const Invocation invocation{{argv, argv + argc}, {std::min(flags + 1, argv + argc), argv + argc}};

  cl::HideUnrelatedOptions(option_category());
  for (Subcommand* command : subcommands()) cl::HideUnrelatedOptions(option_category(), *command);
  cl::SetVersionPrinter([](llvm::raw_ostream& out) {
    out << "adtool version " ADTOOL_VERSION "\nClang version " LLVM_VERSION_STRING "\n";
  });
  if (!cl::ParseCommandLineOptions(static_cast<int>(flags - argv), argv,
                                   "source-to-source automatic differentiation for C++\n", &llvm::errs()))
    return kWrongUsage;
  std::vector<llvm::StringRef> names;
  try {
    for (const Subcommand* command : subcommands()) {
      if (*command) return command->run(invocation);
      names.push_back(command->getName());
    }
  } catch (const std::exception& error) {
    llvm::WithColor::error(llvm::errs(), "adtool") << error.what() << '\n';
    return kRefused;
  }
  std::ranges::sort(names, std::less());
  return wrong_usage("name a subcommand: " + llvm::join(names, ", ") + " (see --help)");
}
