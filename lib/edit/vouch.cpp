#include "edit/vouch.h"

#include <llvm/ADT/STLExtras.h>

#include <algorithm>
#include <stdexcept>

#include "adtool/verify/verify.h"
#include "edit/disk.h"
#include "edit/handover.h"
#include "edit/options.h"

namespace adtool::edit {
namespace {

constexpr int kStatusOfUndecided = 3;

std::vector<std::filesystem::path> other_files(const Record& record, const std::filesystem::path& folder) {
  std::vector<std::filesystem::path> files;
  files.reserve(record.implementation.size());
  for (const std::string& file : record.implementation)
    files.push_back(std::filesystem::proximate(folder / file));
  return files;
}

std::vector<std::string> command_of(const VerifyOptions& options) {
  const GenerateOptions& model = options.model;
  std::vector<std::string> words{"adtool", "verify", model.model};
  const auto add = [&](const char* option, const std::string& value) {
    if (!value.empty()) words.insert(words.end(), {option, value});
  };
  for (const std::filesystem::path& file : options.implementation) add("--impl", file);
  for (const std::string& name : model.functions) add("--function", name);
  for (const std::string& name : model.const_parameters) add("--const", name);
  if (model.optimize) words.emplace_back("--optimize");
  add("--device", options.device);
  add("--dtype", options.dtype);
  add("-p", model.build_directory);
  if (!model.compiler_flags.empty()) words.emplace_back("--");
  llvm::append_range(words, model.compiler_flags);
  return words;
}

}  // namespace

void add_recorded_options(GenerateOptions& model, std::vector<std::filesystem::path>& implementation) {
  const Names names(model.model);
  const auto source = std::ranges::find(implementation, std::filesystem::path(names.source),
                                        &std::filesystem::path::filename);
  if (source == implementation.end()) return;
  Options options{model, {}};
  const std::filesystem::path& folder = options.model.output_directory =
      source->has_parent_path() ? source->parent_path() : ".";
  const std::optional<std::string> text = read_file(folder / names.record);
  if (!text) return;
  Record record = parse_record(*text, folder / names.record);
  record.modes.clear();
  record.optimize = record.optimize || model.optimize;
  if (!model.functions.empty()) record.functions = model.functions;
  if (!model.const_parameters.empty()) record.const_parameters = model.const_parameters;
  if (implementation.size() == 1) llvm::append_range(implementation, other_files(record, folder));
  const std::filesystem::path output = model.output_directory;
  model = generate_options(record, options);
  model.output_directory = output;
}

Outcome vouch_for(const Record& record, const Options& options, const Verifying& verifying) {
  VerifyOptions check;
  check.model = generate_options(record, options);
  if (!check.model.reverse && !check.model.jacobian)
    return {Outcome::Kind::kUndecided,
            "Not verified: the verifier checks reverse mode, and none is generated.\n"};
  check.model.reverse = true;
  check.model.forward = check.model.hvp = check.model.jacobian = false;
  const std::filesystem::path& folder = options.model.output_directory;
  check.implementation = {folder / Names(options.model.model).source};
  llvm::append_range(check.implementation, other_files(record, folder));
  check.device = verifying.device;
  check.dtype = verifying.dtype;
  if (!record.ejected.empty()) check.model.compiler_flags.push_back(std::string("-D") + kIgnoreBuilt);
  check.command = command_of(check);
  try {
    const Verification verification = verify(check);
    const int status = verification.exit_status;
    return {status == 0                    ? Outcome::Kind::kDone
            : status == kStatusOfUndecided ? Outcome::Kind::kUndecided
                                           : Outcome::Kind::kRefused,
            verification.report};
  } catch (const std::runtime_error& error) {
    return {Outcome::Kind::kRefused,
            std::string("Cannot verify: ") + error.what() +
                "\nIf the code needs other files of yours, name them with --impl.\n"};
  }
}

}  // namespace adtool::edit
