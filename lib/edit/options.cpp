#include "edit/options.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/StringExtras.h>

#include <stdexcept>

#include "edit/names.h"

namespace adtool::edit {
namespace {

namespace fs = std::filesystem;

fs::path from_folder(const fs::path& path, const fs::path& folder) {
  return fs::proximate(fs::absolute(path), fs::absolute(folder));
}

// Applies `move` to each relative path in the flags.
template <class Move>
std::vector<std::string> with_paths_moved(const std::vector<std::string>& flags, const Move& move) {
  std::vector<std::string> moved;
  for (std::size_t i = 0; i < flags.size(); ++i) {
    const std::initializer_list<llvm::StringRef> options{"-I", "-isystem", "-iquote", "-idirafter",
                                                         "-include"};
    const auto* option =
        llvm::find_if(options, [&](llvm::StringRef each) { return flags[i].starts_with(each); });
    if (option == options.end() || (flags[i] == *option && i + 1 == flags.size())) {
      moved.push_back(flags[i]);
      continue;
    }
    const fs::path path = flags[i] == *option ? flags[++i] : flags[i].substr(option->size());
    // A file that is not there is one for the include path to find.
    const bool stays =
        path.is_absolute() || (*option == "-include" && !fs::exists(path) && !fs::exists(move(path)));
    moved.insert(moved.end(), {option->str(), (stays ? path : move(path)).string()});
  }
  return moved;
}

bool has_flags(const Options& options) {
  return !options.model.compiler_flags.empty() || !options.model.build_directory.empty();
}

std::string for_shell(llvm::StringRef word) {
  const auto is_plain = [](char c) { return llvm::isAlnum(c) || llvm::StringRef("+,-./:=@_").contains(c); };
  if (!word.empty() && llvm::all_of(word, is_plain)) return word.str();
  llvm::SmallVector<llvm::StringRef> parts;
  word.split(parts, '\'');
  return '\'' + llvm::join(parts, "'\\''") + '\'';
}

}  // namespace

Record with_options(Record record, const Options& options, bool records_flags) {
  const GenerateOptions& given = options.model;
  // To repeat the --function of `eject` must not make an entry point of a callee.
  std::vector<std::string> functions = given.functions;
  std::erase_if(functions, [&](const std::string& name) {
    return llvm::is_contained(record.ejected, name) && !llvm::is_contained(record.functions, name);
  });
  if (!functions.empty()) record.functions = std::move(functions);
  if (!given.const_parameters.empty()) record.const_parameters = given.const_parameters;
  if (!options.modes.empty()) record.modes = options.modes;
  record.optimize = record.optimize || given.optimize;

  const auto move = [&](const fs::path& path) { return from_folder(path, given.output_directory); };
  if (!options.implementation.empty()) record.implementation.clear();
  for (const fs::path& file : options.implementation) record.implementation.push_back(move(file));
  if (records_flags && has_flags(options)) {
    const fs::path& build = given.build_directory;
    record.flags = with_paths_moved(given.compiler_flags, move);
    record.build_directory = build.empty() || build.is_absolute() ? build : move(build);
  }
  return record;
}

GenerateOptions generate_options(const Record& record, const Options& options) {
  GenerateOptions result = options.model;
  result.functions = record.functions;
  result.const_parameters = record.const_parameters;
  result.reverse = record.modes.empty() || llvm::is_contained(record.modes, "reverse");
  result.forward = llvm::is_contained(record.modes, "forward");
  result.hvp = llvm::is_contained(record.modes, "hvp");
  result.jacobian = llvm::is_contained(record.modes, "jacobian");
  result.optimize = record.optimize;
  if (result.optimize && (result.forward || result.hvp || result.jacobian)) {
    throw std::runtime_error("--optimize is for reverse mode only, and with what '" +
                             (result.output_directory / Names(result.model).record).string() +
                             "' records, the modes are " + llvm::join(record.modes, ","));
  }
  if (has_flags(options)) return result;
  const auto move = [&](const fs::path& path) {
    return fs::weakly_canonical(result.output_directory / path);
  };
  result.compiler_flags = with_paths_moved(record.flags, move);
  if (!record.build_directory.empty()) result.build_directory = move(record.build_directory);
  return result;
}

std::string command_for(const std::string& subcommand, const Options& options) {
  const GenerateOptions& given = options.model;
  std::vector<std::string> words{"adtool", subcommand, given.model, "-o", given.output_directory};
  for (const std::string& name : given.functions) words.insert(words.end(), {"--function", name});
  for (const std::string& name : given.const_parameters) words.insert(words.end(), {"--const", name});
  if (!options.modes.empty()) words.insert(words.end(), {"--mode", llvm::join(options.modes, ",")});
  if (given.optimize) words.emplace_back("--optimize");
  if (!given.build_directory.empty()) words.insert(words.end(), {"-p", given.build_directory});
  if (!given.compiler_flags.empty()) words.emplace_back("--");
  llvm::append_range(words, given.compiler_flags);
  return llvm::join(llvm::map_range(words, for_shell), " ");
}

}  // namespace adtool::edit
