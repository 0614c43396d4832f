// adtool verify: checks a model's derivatives against the model.
#include "adtool/verify/verify.h"

#include <exception>
#include <stdexcept>

#include <llvm/ADT/STLExtras.h>
#include <llvm/Support/JSON.h>
#include <llvm/Support/WithColor.h>
#include <llvm/Support/raw_ostream.h>

#include "subcommands.h"

namespace adtool::tool {
namespace {

namespace cl = llvm::cl;

const ModelOptions model_options(verify_command());

cl::list<std::string> implementation("impl", cl::value_desc("file"),
                                     cl::desc("Check this source or header in place of the generated code"),
                                     cl::sub(verify_command()), cl::cat(option_category()));
cl::opt<std::string> device("device", cl::value_desc("cpu|cuda"), cl::desc("Move the examples' tensors here"),
                            cl::sub(verify_command()), cl::cat(option_category()));
cl::opt<std::string> dtype("dtype", cl::value_desc("type"),
                           cl::desc("Convert the examples' tensors to float64, float32, bfloat16 or float16"),
                           cl::sub(verify_command()), cl::cat(option_category()));
cl::opt<std::uint64_t> seed("seed", cl::value_desc("number"),
                            cl::desc("Of the random examples, seeds and adjoints (default 0)"),
                            cl::sub(verify_command()), cl::cat(option_category()));
cl::opt<bool> json("json", cl::desc("Print the report as JSON"), cl::sub(verify_command()),
                   cl::cat(option_category()));
cl::opt<std::string> program_folder("write-program", cl::value_desc("folder"),
                                    cl::desc("Do not run the check: write it as a CMake project"),
                                    cl::sub(verify_command()), cl::cat(option_category()));

bool given(const cl::Option& option) {
  return option.getNumOccurrences() > 0;
}

// Empty if there is none.
std::string usage_error() {
  if (given(device) && !llvm::is_contained({"cpu", "cuda"}, device.getValue())) {
    return "--device is cpu or cuda, not '" + device + "'";
  }
  if (given(dtype) && !llvm::is_contained({"float64", "float32", "bfloat16", "float16"}, dtype.getValue())) {
    return "--dtype is float64, float32, bfloat16 or float16, not '" + dtype + "'";
  }
  if (given(program_folder) && program_folder.empty()) return "--write-program needs a folder";
  if (given(program_folder) && (given(device) || given(dtype) || given(seed) || given(json))) {
    return "with --write-program, give --device, --dtype, --seed and --json to the program that it writes";
  }
  return "";
}

void print_json_error(const char* message) {
  llvm::json::OStream out(llvm::outs(), 2);
  out.object([&] {
    out.attribute("verdict", "undecided");
    out.attribute("error", llvm::json::isUTF8(message) ? std::string(message) : llvm::json::fixUTF8(message));
  });
  llvm::outs() << '\n';
}

}  // namespace

cl::SubCommand& verify_command() {
  static cl::SubCommand command("verify", "Check a model's derivatives against the model, on its examples");
  return command;
}

int run_verify(const std::vector<std::string>& compiler_flags) {
  if (const std::string error = usage_error(); !error.empty()) {
    llvm::WithColor::error(llvm::errs(), "adtool") << error << '\n';
    return kWrongUsage;
  }
  const VerifyOptions options{model_options.read(compiler_flags),
                              {implementation.begin(), implementation.end()},
                              device,
                              dtype,
                              seed,
                              json};
  if (given(program_folder)) {
    write_check_program(options, program_folder.getValue());
    return kSuccess;
  }
  try {
    const Verification verification = verify(options);
    llvm::outs() << verification.report;
    return llvm::is_contained({kSuccess, kUndecided}, verification.exit_status) ? verification.exit_status
                                                                                : kRefused;
  } catch (const std::exception& error) {
    if (json) print_json_error(error.what());
    throw;
  }
}

}  // namespace adtool::tool
