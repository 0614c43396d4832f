// The options of the subcommands that write derivatives into a folder.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "adtool/edit/edit.h"
#include "subcommands.h"

namespace adtool::tool {

// The model's options, -o and --mode.
class OutputOptions {
 public:
  OutputOptions(llvm::cl::SubCommand& command, const char* folder_description);

  // Nothing after printing an error of usage.
  [[nodiscard]] std::optional<edit::Options> read(const Invocation& invocation) const;

 private:
  enum class Mode : std::uint8_t { kReverse, kForward, kHvp, kJacobian };

  ModelOptions model_;
  llvm::cl::opt<std::string> folder_;
  llvm::cl::list<Mode> modes_;
};

// Those of OutputOptions, and what says how merged code is verified.
class MergeOptions {
 public:
  explicit MergeOptions(llvm::cl::SubCommand& command);

  [[nodiscard]] std::optional<edit::Options> read(const Invocation& invocation) const;
  [[nodiscard]] edit::Verifying verifying() const;

 private:
  OutputOptions output_;
  llvm::cl::list<std::string> implementation_;
  llvm::cl::opt<std::string> device_, dtype_;
  llvm::cl::opt<bool> skips_verifying_;
};

// Prints its report, and returns the exit status.
int conclude(const edit::Outcome& outcome);

}  // namespace adtool::tool
