// The front end: runs Clang on a model and lowers what is to be differentiated into the IR.
#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "adtool/frontend/input.h"
#include "adtool/ir/module.h"

namespace adtool::frontend {

// Deeper code is refused, so that no pass can run out of stack.
constexpr int kMaxNesting = 4096;
constexpr int kMaxCallNesting = 8192;
constexpr int kMaxTypeNesting = 1024;

struct Request {
  std::filesystem::path model;
  std::vector<std::string> functions;
  std::vector<std::string> const_parameters;
  std::vector<std::string> flags;
  bool may_be_empty = false;  // to have nothing to differentiate is no error
};

bool is_header(const std::filesystem::path& model);

// Calls `compile` with the module unless the model has errors, and then prints the module's refusals as
// Clang diagnostics. Returns the files that were read, or nothing after an error or a refusal.
std::optional<std::vector<Input>> parse(const Request& request,
                                        const std::function<void(ir::Module&)>& compile);

struct SourceFile {
  std::filesystem::path path;
  std::string text;
};

// Compiles the last of `files`, which need not be on disk. Returns the first error, if there is one.
std::optional<std::string> first_error(const std::vector<SourceFile>& files, const Request& request);

// The flags that decide how `model` parses, from the compile_commands.json in `build_directory`.
std::vector<std::string> flags_from_database(const std::filesystem::path& build_directory,
                                             const std::filesystem::path& model);

}  // namespace adtool::frontend
