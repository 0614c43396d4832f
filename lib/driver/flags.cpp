#include "driver/flags.h"

#include "adtool/frontend/parse.h"

namespace adtool {

namespace fs = std::filesystem;

std::vector<std::string> flags_for(const GenerateOptions& options) {
  std::vector<std::string> given;
  if (!options.build_directory.empty())
    given = frontend::flags_from_database(options.build_directory, options.model);
  given.insert(given.end(), options.compiler_flags.begin(), options.compiler_flags.end());
  std::vector<std::string> flags;
  for (std::size_t i = 0; i < given.size(); ++i) {
    const std::string& flag = given[i];
    const bool takes_folder = flag == "-I" || flag == "-isystem" || flag == "-iquote" || flag == "-idirafter";
    if (takes_folder && i + 1 < given.size()) {
      flags.insert(flags.end(), {flag, fs::weakly_canonical(fs::absolute(given[++i])).string()});
    } else if (flag.starts_with("-I") && !takes_folder) {
      flags.insert(flags.end(), {"-I", fs::weakly_canonical(fs::absolute(flag.substr(2))).string()});
    } else {
      flags.push_back(flag);
    }
  }
  return flags;
}

}  // namespace adtool
