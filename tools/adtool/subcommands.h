// What the subcommands of adtool share. Each is a file of its own, with a static Subcommand.
#pragma once

#include <string>
#include <vector>

#include <llvm/Support/CommandLine.h>

#include "adtool/driver/generate.h"

namespace adtool::tool {

constexpr int kSuccess = 0;
constexpr int kRefused = 1;  // also: not equivalent
constexpr int kWrongUsage = 2;
constexpr int kUndecided = 3;

llvm::cl::OptionCategory& option_category();

struct Invocation {
  std::vector<std::string> words;           // the whole command line
  std::vector<std::string> compiler_flags;  // those after `--`
};

class Subcommand : public llvm::cl::SubCommand {
 public:
  // Returns the exit status. An exception becomes an error and status 1.
  using Run = int (*)(const Invocation&);

  Subcommand(const char* name, const char* description, Run run);

  const Run run;
};

// Prints the message as an error, and returns kWrongUsage.
int wrong_usage(const std::string& message);

// What is wrong with --device or --dtype; empty if nothing is.
std::string placement_error(const llvm::cl::opt<std::string>& device,
                            const llvm::cl::opt<std::string>& dtype);

// The model file, --function, --const, --optimize and -p, registered under one subcommand.
class ModelOptions {
 public:
  explicit ModelOptions(llvm::cl::SubCommand& command);

  [[nodiscard]] GenerateOptions read(const std::vector<std::string>& compiler_flags) const;

 private:
  llvm::cl::opt<std::string> model_;
  llvm::cl::list<std::string> functions_;
  llvm::cl::list<std::string> const_parameters_;
  llvm::cl::opt<bool> optimize_;
  llvm::cl::opt<std::string> build_directory_;
};

}  // namespace adtool::tool
