// adtool verify: checks a model's derivatives against the model.
#include "adtool/verify/verify.h"

#include <array>
#include <cstdlib>
#include <exception>
#include <stdexcept>

#include <llvm/ADT/STLExtras.h>
#include <llvm/Support/JSON.h>
#include <llvm/Support/raw_ostream.h>

#include "adtool/edit/edit.h"
#include "subcommands.h"

namespace adtool::tool {
namespace {

namespace cl = llvm::cl;

int run(const Invocation& invocation);

Subcommand command("verify", "Check a model's derivatives against the model, on its examples", run);
const ModelOptions model_options(command);

cl::list<std::string> implementation("impl", cl::value_desc("file"),
                                     cl::desc("Check this source or header in place of the generated code"),
                                     cl::sub(command), cl::cat(option_category()));
cl::opt<std::string> device("device", cl::value_desc("cpu|cuda"), cl::desc("Move the examples' tensors here"),
                            cl::sub(command), cl::cat(option_category()));
cl::opt<std::string> dtype("dtype", cl::value_desc("type"),
                           cl::desc("Convert the examples' tensors to float64, float32, bfloat16 or float16"),
                           cl::sub(command), cl::cat(option_category()));
cl::opt<std::uint64_t> seed("seed", cl::value_desc("number"),
                            cl::desc("Of the random examples, seeds and adjoints (default 0)"),
                            cl::sub(command), cl::cat(option_category()));
cl::opt<bool> json("json", cl::desc("Print the report as JSON"), cl::sub(command),
                   cl::cat(option_category()));
cl::opt<bool> structural("structural", cl::desc("Compare the graphs only: no arithmetic, and no GPU needed"),
                         cl::sub(command), cl::cat(option_category()));
cl::opt<bool> large("large", cl::desc("Also test fusions on more than 2^31 elements"), cl::sub(command),
                    cl::cat(option_category()));
cl::opt<int> time_limit(
    "time-limit", cl::value_desc("seconds"),
    cl::desc("For one call of the code under test (default 120, or 1200 with --large; 0 for none)"),
    cl::sub(command), cl::cat(option_category()));
cl::opt<std::string> against("against", cl::value_desc("file"),
                             cl::desc("Compare with what Python's adtool.record has written"),
                             cl::sub(command), cl::cat(option_category()));
cl::opt<unsigned> ranks("ranks", cl::value_desc("number"),
                        cl::desc("Compare that many MPI ranks with the model as one process"),
                        cl::sub(command), cl::cat(option_category()));
cl::opt<std::string> program_folder("write-program", cl::value_desc("folder"),
                                    cl::desc("Do not run the check: write it as a CMake project"),
                                    cl::sub(command), cl::cat(option_category()));

bool given(const cl::Option& option) {
  return option.getNumOccurrences() > 0;
}

// Empty if there is none.
std::string usage_error() {
  if (std::string error = placement_error(device, dtype); !error.empty()) return error;
  if (given(program_folder) && program_folder.empty()) return "--write-program needs a folder";
  if (time_limit < 0) return "--time-limit is a number of seconds, or 0 for none";
  if (given(ranks) && (ranks < 1 || ranks > 1024)) return "--ranks is a number from 1 to 1024";
  if (given(against) && against.empty()) return "--against needs a file";
  for (const cl::Option* option : std::array<const cl::Option*, 7>{&program_folder, &structural, &large,
                                                                   &dtype, &seed, &time_limit, &ranks}) {
    const bool suits_ranks = option != &program_folder && option != &structural && option != &large;
    if (given(*option) && (given(against) || (given(ranks) && !suits_ranks)))
      return "--" + option->ArgStr.str() + " does not go with " + (given(against) ? "--against" : "--ranks");
  }
  const std::array<const cl::Option*, 7> of_a_run{&device,     &dtype, &seed,      &json,
                                                  &structural, &large, &time_limit};
  for (const cl::Option* option : of_a_run) {
    if (given(program_folder) && given(*option))
      return "with --write-program, give --" + option->ArgStr.str() + " to the program that it writes";
  }
  return "";
}

// With the seed and the compiler written out.
std::vector<std::string> repeating(std::vector<std::string> words) {
  if (!given(seed)) words.insert(llvm::find(words, "--"), {"--seed", "0"});
  if (const char* compiler = std::getenv("CXX"))
    words.insert(words.begin(), {"env", std::string("CXX=") + compiler});
  return words;
}

void print_json_error(const char* message) {
  llvm::json::OStream out(llvm::outs(), 2);
  out.object([&] {
    out.attribute("verdict", "undecided");
    out.attribute("error", llvm::json::isUTF8(message) ? std::string(message) : llvm::json::fixUTF8(message));
  });
  llvm::outs() << '\n';
}

int run(const Invocation& invocation) {
  if (const std::string error = usage_error(); !error.empty()) return wrong_usage(error);
  VerifyOptions options{model_options.read(invocation.compiler_flags),
                        {implementation.begin(), implementation.end()},
                        device,
                        dtype,
                        seed,
                        json,
                        structural,
                        large,
                        given(time_limit) ? std::optional<unsigned>(time_limit) : std::nullopt,
                        repeating(invocation.words),
                        against.getValue(),
                        ranks};
  edit::add_recorded_options(options.model, options.implementation);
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

}  // namespace
}  // namespace adtool::tool
