// adtool bench: times a model's derivatives, as a whole and by function and operator.
#include "adtool/bench/bench.h"

#include <array>
#include <cmath>

#include <llvm/Support/JSON.h>
#include <llvm/Support/raw_ostream.h>

#include "adtool/edit/edit.h"
#include "timing_options.h"

namespace adtool::tool {
namespace {

namespace cl = llvm::cl;

int run(const Invocation& invocation);

Subcommand command("bench", "Time a model's derivatives, by function and operator", run);
TimingOptions timing(command, "Time this source or header in place of the generated code");

cl::opt<double> seconds("seconds", cl::init(1), cl::value_desc("number"),
                        cl::desc("To spend timing each example (default 1)"), cl::sub(command),
                        cl::cat(option_category()));
cl::opt<std::uint64_t> seed("seed", cl::value_desc("number"), cl::desc("Of the data (default 0)"),
                            cl::sub(command), cl::cat(option_category()));
cl::opt<bool> json("json", cl::desc("Print the report as JSON"), cl::sub(command),
                   cl::cat(option_category()));
cl::opt<std::string> program_folder("write-program", cl::value_desc("folder"),
                                    cl::desc("Do not run the benchmark: write it as a CMake project"),
                                    cl::sub(command), cl::cat(option_category()));

// Empty if there is none.
std::string usage_error() {
  if (std::string error = placement_error(timing.device, timing.dtype); !error.empty()) return error;
  if (!std::isfinite(seconds) || std::signbit(seconds)) return "--seconds is a number from 0 up";
  if (program_folder.getNumOccurrences() == 0) return "";
  if (program_folder.empty()) return "--write-program needs a folder";
  const std::array<const cl::Option*, 5> of_a_run{&timing.device, &timing.dtype, &seconds, &seed, &json};
  for (const cl::Option* option : of_a_run) {
    if (option->getNumOccurrences() > 0)
      return "with --write-program, give --" + option->ArgStr.str() + " to the program that it writes";
  }
  return "";
}

void print_json_error(const std::string& message) {
  llvm::json::OStream out(llvm::outs(), 2);
  out.object(
      [&] { out.attribute("error", llvm::json::isUTF8(message) ? message : llvm::json::fixUTF8(message)); });
  llvm::outs() << '\n';
}

int run(const Invocation& invocation) {
  if (const std::string error = usage_error(); !error.empty()) return wrong_usage(error);
  bench::Options options = timing.read(invocation);
  options.subject.seed = seed;
  options.subject.json = json;
  options.seconds = seconds;
  try {
    edit::add_recorded_options(options.subject.model, options.subject.implementation);
    if (program_folder.empty()) {
      llvm::outs() << bench::bench(options);
    } else {
      bench::write_program(options, program_folder.getValue());
    }
    return kSuccess;
  } catch (const std::exception& error) {
    if (json) print_json_error(error.what());
    throw;
  }
}

}  // namespace
}  // namespace adtool::tool
