#include <clang/Tooling/JSONCompilationDatabase.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/JSON.h>
#include <llvm/Support/MemoryBuffer.h>

#include <map>
#include <stdexcept>

#include "adtool/frontend/database.h"
#include "adtool/frontend/parse.h"
#include "frontend/foreign_flags.h"

namespace adtool::frontend {
namespace {

namespace fs = std::filesystem;
namespace tooling = clang::tooling;

[[noreturn]] void fail_to_read(const fs::path& file, const std::string& reason) {
  throw std::runtime_error("cannot read '" + file.string() + "': " + reason);
}

std::string text_of(const fs::path& file) {
  const auto buffer = llvm::MemoryBuffer::getFile(file.string());
  if (!buffer) fail_to_read(file, buffer.getError().message());
  llvm::StringRef text = (*buffer)->getBuffer();
  text.consume_front("\xEF\xBB\xBF");
  return text.str();
}

std::unique_ptr<tooling::CompilationDatabase> load(const fs::path& file) {
  const std::string text = text_of(file);
  // Clang reads the file as YAML, and takes a truncated one for a short one.
  if (auto json = llvm::json::parse(llvm::json::isUTF8(text) ? text : llvm::json::fixUTF8(text)); !json)
    fail_to_read(file, llvm::toString(json.takeError()));
  std::string problem;
  auto database =
      tooling::JSONCompilationDatabase::loadFromBuffer(text, problem, tooling::JSONCommandLineSyntax::Gnu);
  if (!database) fail_to_read(file, problem);
  return database;
}

// The model's own, or else that of its derivatives, or else that of the file whose path is the most like its
// own.
std::optional<tooling::CompileCommand> nearest_command(std::unique_ptr<tooling::CompilationDatabase> database,
                                                       const fs::path& model) {
  const std::vector<tooling::CompileCommand> commands = database->getAllCompileCommands();
  std::map<fs::path, const tooling::CompileCommand*> derivatives;
  for (const tooling::CompileCommand& command : commands) {
    const fs::path file = fs::path(command.Directory) / command.Filename;
    if (std::error_code ignored; fs::equivalent(file, model, ignored)) return command;
    if (file.filename() == model.stem().concat(".ad.cpp")) derivatives.emplace(file, &command);
  }
  if (derivatives.size() == 1) return *derivatives.begin()->second;

  // Only Clang's choice of a file is of use: it would mangle the options that it does not know.
  const auto inferring = tooling::inferMissingCompileCommands(std::move(database));
  for (const tooling::CompileCommand& inferred : inferring->getCompileCommands(model.string())) {
    for (const tooling::CompileCommand& command : commands) {
      if (command.Directory == inferred.Directory &&
          inferred.Heuristic == "inferred from " + command.Filename)
        return command;
    }
  }
  return std::nullopt;
}

bool is_launcher(const std::string& word) {
  const bool is_assignment = word.find('=') < word.find('/');
  return is_assignment || llvm::is_contained({"ccache", "sccache", "distcc", "icecc", "buildcache", "env"},
                                             fs::path(word).filename().string());
}

ForeignCommand command_from_json(const fs::path& file, const fs::path& model) {
  const std::optional<tooling::CompileCommand> command = nearest_command(load(file), model);
  if (!command || command->CommandLine.empty())
    throw std::runtime_error("'" + file.string() + "' has no command for '" + model.string() + "'");
  const std::vector<std::string>& words = command->CommandLine;
  const auto compiler = std::find_if_not(words.begin(), words.end() - 1, is_launcher);
  return {file.parent_path() / command->Directory, *compiler, {compiler + 1, words.end()}};
}

// One flag on each line, as in Clang's compile_flags.txt.
ForeignCommand command_from_lines(const fs::path& file) {
  ForeignCommand command{file.parent_path(), "", {}};
  const std::string text = text_of(file);
  for (const llvm::StringRef line : llvm::split(text, '\n')) {
    if (!line.trim().empty()) command.arguments.push_back(line.trim().str());
  }
  return command;
}

}  // namespace

fs::path database_file(const fs::path& place) {
  if (!fs::is_directory(place)) return place;
  const bool has_only_flags =
      !fs::exists(place / "compile_commands.json") && fs::exists(place / "compile_flags.txt");
  return place / (has_only_flags ? "compile_flags.txt" : "compile_commands.json");
}

std::vector<std::string> flags_from_database(const fs::path& build_directory, const fs::path& model) {
  const fs::path file = database_file(fs::absolute(build_directory));
  const fs::path wanted = fs::absolute(model).lexically_normal();
  return translate_flags(
      file.extension() == ".txt" ? command_from_lines(file) : command_from_json(file, wanted), model);
}

}  // namespace adtool::frontend
