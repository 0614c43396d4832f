// The subcommands of adtool, and the options that they share.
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

// The model file, --function, --const and -p, registered under one subcommand.
class ModelOptions {
 public:
  explicit ModelOptions(llvm::cl::SubCommand& command);

  [[nodiscard]] GenerateOptions read(const std::vector<std::string>& compiler_flags) const;

 private:
  llvm::cl::opt<std::string> model_;
  llvm::cl::list<std::string> functions_;
  llvm::cl::list<std::string> const_parameters_;
  llvm::cl::opt<std::string> build_directory_;
};

// Each takes the words after `--` and returns the exit status. An exception becomes an error and status 1.
llvm::cl::SubCommand& generate_command();
int run_generate(const std::vector<std::string>& compiler_flags);

llvm::cl::SubCommand& explain_command();
int run_explain(const std::vector<std::string>& compiler_flags);

llvm::cl::SubCommand& verify_command();
int run_verify(const std::vector<std::string>& compiler_flags, const std::vector<std::string>& command_line);

}  // namespace adtool::tool
