#include <clang/Tooling/CompilationDatabase.h>

#include <stdexcept>

#include "adtool/frontend/parse.h"

namespace adtool::frontend {

namespace tooling = clang::tooling;

std::vector<std::string> flags_from_database(const std::filesystem::path& build_directory,
                                             const std::filesystem::path& model) {
  std::string problem;
  const auto database = tooling::CompilationDatabase::loadFromDirectory(build_directory.string(), problem);
  if (!database)
    throw std::runtime_error("cannot read compile_commands.json in '" + build_directory.string() + "'");
  const std::vector<tooling::CompileCommand> commands =
      database->getCompileCommands(std::filesystem::absolute(model).string());
  if (commands.empty())
    throw std::runtime_error("compile_commands.json has no command for '" + model.string() + "'");

  // The command may be another compiler's, so only what changes the meaning of the source is kept.
  const std::vector<std::string>& words = commands.front().CommandLine;
  std::vector<std::string> flags;
  for (std::size_t i = 1; i < words.size(); ++i) {
    const llvm::StringRef word = words[i];
    if (word.starts_with("-std=") && word.contains("++2")) flags.push_back(words[i]);
    for (const llvm::StringRef option : {"-isystem", "-iquote", "-idirafter", "-include", "-I", "-D", "-U"}) {
      if (!word.starts_with(option) || word.starts_with("-include-pch")) continue;
      std::string argument = word.drop_front(option.size()).ltrim('=').str();
      if (argument.empty() && i + 1 < words.size()) argument = words[++i];
      if (option != "-D" && option != "-U")
        argument = (std::filesystem::path(commands.front().Directory) / argument).string();
      flags.insert(flags.end(), {option.str(), argument});
      break;
    }
  }
  return flags;
}

}  // namespace adtool::frontend
