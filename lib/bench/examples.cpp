#include "bench/examples.h"

#include <stdexcept>

#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/StringRef.h>

namespace adtool::bench {
namespace {

using frontend::Survey;

bool is_in_model(const Assembly& assembly, const std::filesystem::path& file) {
  return llvm::any_of(assembly.generated.inputs, [&](const frontend::Input& input) {
    std::error_code ignored;
    return !input.is_system && std::filesystem::equivalent(input.path, file, ignored);
  });
}

std::string find_unmarked(const Assembly& assembly, const std::string& name) {
  std::set<std::string> found;
  for (const Survey& unit : assembly.implementation.units) {
    for (const Survey::Function& function : unit.functions) {
      if (is_called(function.qualified_name(), name) && function.type.starts_with("()") &&
          is_in_model(assembly, function.file))
        found.insert(function.qualified_name());
    }
  }
  if (found.empty())
    throw std::runtime_error("--example: the model defines no function '" + name + "' without parameters");
  if (found.size() > 1) {
    throw std::runtime_error("--example: '" + name + "' could be '" + *found.begin() + "' or '" +
                             *found.rbegin() + "'; give its namespace");
  }
  return *found.begin();
}

std::vector<EntryPoint> with_named_examples(const Assembly& assembly, const std::vector<std::string>& names) {
  const std::vector<EntryPoint>& marked = assembly.generated.entry_points;
  std::vector<EntryPoint> chosen = marked;
  for (EntryPoint& entry : chosen) entry.examples.clear();
  const auto add = [](EntryPoint& entry, const std::string& example) {
    if (!llvm::is_contained(entry.examples, example)) entry.examples.push_back(example);
  };
  for (const std::string& name : names) {
    bool is_marked = false;
    for (std::size_t i = 0; i < marked.size(); ++i) {
      for (const std::string& example : marked[i].examples) {
        if (!is_called(llvm::StringRef(example).ltrim(':').str(), name)) continue;
        is_marked = true;
        add(chosen[i], example);
      }
    }
    if (is_marked) continue;
    const std::string example = find_unmarked(assembly, name);
    for (EntryPoint& entry : chosen) add(entry, example);
  }
  return chosen;
}

}  // namespace

ChosenExamples choose_examples(const Assembly& assembly, const std::vector<std::string>& names) {
  const std::vector<EntryPoint>& all = assembly.generated.entry_points;
  ChosenExamples chosen;
  for (const EntryPoint& entry : names.empty() ? all : with_named_examples(assembly, names)) {
    if (!entry.examples.empty()) {
      chosen.entry_points.push_back(entry);
    } else if (names.empty()) {
      chosen.notes.push_back(entry.name + " has no example, and is not timed");
    }
  }
  if (!chosen.entry_points.empty()) return chosen;
  throw std::runtime_error(
      "there is no example to run, and inputs that adtool made would be too small to tell anything. Add "
      "`inline auto large() { return std::tuple{/* the arguments of " +
      all.front().name +
      " */}; }` to the model, with a std::vector for a pointer, and give `--example large`");
}

}  // namespace adtool::bench
