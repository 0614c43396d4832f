#include "driver/flags.h"

#include <algorithm>

#include "adtool/driver/resources.h"
#include "adtool/frontend/database.h"
#include "adtool/frontend/parse.h"
#include "adtool/host/compiler.h"

namespace adtool {
namespace {

namespace fs = std::filesystem;
using Flags = std::vector<std::string>;

bool is_searched_anyway(const fs::path& folder, const Flags& given) {
  const std::optional<host::Platform>& platform = host::platform_for(given);
  return platform && std::ranges::count(platform->c_folders, folder) > 0;
}

void add_folder(Flags& flags, const std::string& option, const fs::path& name, const Flags& given) {
  const fs::path folder = fs::weakly_canonical(fs::absolute(name));
  // `-isystem /usr/include` would put the C library before the C++ library, which wraps it.
  if (option != "-iquote" && is_searched_anyway(folder, given)) return;
  // The front end tells the runtime from the user's code by its being a system header.
  const bool holds_runtime = option == "-I" && fs::exists(folder / "ad/annotations.h");
  flags.insert(flags.end(), {holds_runtime ? "-isystem" : option, folder.string()});
}

Flags with_absolute_folders(const Flags& given) {
  Flags flags;
  for (std::size_t i = 0; i < given.size(); ++i) {
    const std::string& flag = given[i];
    const bool takes_folder = flag == "-I" || flag == "-isystem" || flag == "-iquote" || flag == "-idirafter";
    if (takes_folder && i + 1 < given.size()) {
      add_folder(flags, flag, given[++i], given);
    } else if (flag.starts_with("-I") && !takes_folder) {
      add_folder(flags, "-I", flag.substr(2), given);
    } else {
      flags.push_back(flag);
    }
  }
  return flags;
}

Flags without_ndebug(const Flags& given) {
  Flags flags;
  for (std::size_t i = 0; i < given.size(); ++i) {
    if (given[i] == "-D" && i + 1 < given.size() &&
        given[i + 1].substr(0, given[i + 1].find('=')) == "NDEBUG") {
      ++i;
    } else {
      flags.push_back(given[i]);
    }
  }
  return flags;
}

Flags joined(Flags first, const Flags& second) {
  first.insert(first.end(), second.begin(), second.end());
  return with_absolute_folders(first);
}

}  // namespace

Flags flags_for(const GenerateOptions& options) {
  if (options.build_directory.empty()) return with_absolute_folders(options.compiler_flags);
  const Flags of_build = frontend::flags_from_database(options.build_directory, options.model);
  Flags exact = joined(of_build, options.compiler_flags);
  // The output keeps `assert` as a macro, so one text serves every configuration, and ejected code is not
  // stale in a release build. That holds unless the model itself asks for NDEBUG.
  const Flags with_assertions = joined(without_ndebug(of_build), options.compiler_flags);
  if (with_assertions == exact) return exact;
  const Flags to_parse = joined(with_assertions, {"-isystem", runtime_include_directory().string()});
  return frontend::mentions(options.model, to_parse, "NDEBUG") ? exact : with_assertions;
}

}  // namespace adtool
