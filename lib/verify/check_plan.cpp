#include "check_plan.h"

#include <algorithm>
#include <optional>
#include <stdexcept>

#include <llvm/ADT/STLExtras.h>

#include "check_source.h"
#include "files.h"
#include "scalar_tape.h"

namespace adtool {
namespace {

namespace fs = std::filesystem;

bool is_source(const fs::path& file) {
  return llvm::is_contained({".cpp", ".cc", ".cxx", ".c++", ".C"}, file.extension().string());
}

bool is_header(const fs::path& file) {
  return llvm::is_contained({".h", ".hpp", ".hh", ".hxx"}, file.extension().string());
}

// The verifier's own headers are C++20.
std::vector<std::string> without_old_standards(std::vector<std::string> flags) {
  std::erase_if(flags, [](const std::string& flag) {
    return flag.starts_with("-std=") && flag.find("++2") == std::string::npos;
  });
  return flags;
}

// Keeps the file's own name, even if it is a link, since `#include` looks beside that name.
fs::path located(const fs::path& file) {
  return fs::weakly_canonical(fs::absolute(file).parent_path()) / file.filename();
}

struct Implementation {
  std::vector<fs::path> sources;
  std::optional<fs::path> header;
};

Implementation sort_files(const std::vector<fs::path>& files) {
  Implementation implementation;
  for (const fs::path& file : files) {
    const std::string name = "'" + file.string() + "'";
    if (!fs::is_regular_file(file)) throw std::runtime_error("--impl: there is no file " + name);
    if (is_source(file)) {
      if (!llvm::is_contained(implementation.sources, located(file))) {
        implementation.sources.push_back(located(file));
      }
    } else if (!is_header(file)) {
      throw std::runtime_error("--impl: " + name + " is neither a C++ source nor a header");
    } else if (implementation.header) {
      throw std::runtime_error("--impl: " + name +
                               " is a second header; name only the one that declares the "
                               "derivatives");
    } else {
      implementation.header = located(file);
    }
  }
  return implementation;
}

// Fills in what the user did not supply from the generated code.
void complete(Implementation& implementation, const Generated& generated, const fs::path& folder) {
  std::vector<fs::path>& sources = implementation.sources;
  const auto edited = std::ranges::find(sources, fs::path(generated.source_name),
                                        [](const fs::path& file) { return file.filename(); });
  if (edited != sources.end()) std::iter_swap(sources.begin(), edited);
  if (!implementation.header && !sources.empty()) {
    const fs::path beside = sources[0].parent_path() / generated.header_name;
    if (fs::exists(beside)) implementation.header = beside;
  }
  if (implementation.header && implementation.header->filename() != generated.header_name) {
    throw std::runtime_error("--impl: the header must be called '" + generated.header_name + "', not '" +
                             implementation.header->filename().string() + "'");
  }
  if (!implementation.header) {
    implementation.header = folder / generated.header_name;
    write_whole_file(*implementation.header, generated.header);
  }
  if (sources.empty()) {
    sources.push_back(folder / generated.source_name);
    write_whole_file(sources[0], generated.source);
  }
}

}  // namespace

CheckPlan plan_check(const VerifyOptions& options, const fs::path& folder) {
  Implementation implementation = sort_files(options.implementation);
  CheckPlan plan;
  plan.folder = folder;
  plan.model = located(options.model.model);
  if (plan.model.extension() == ".cu") {
    throw std::runtime_error("cannot verify '" + options.model.model.string() +
                             "': a check is built with a C++ compiler, which does not take CUDA source");
  }

  // So the output names the model by its file name alone, wherever the two end up.
  GenerateOptions generate_options = options.model;
  generate_options.output_directory = plan.model.parent_path();
  const std::optional<Generated> generated = generate(generate_options);
  if (!generated) throw std::runtime_error("cannot verify '" + options.model.model.string() + "'");
  complete(implementation, *generated, folder);

  plan.flags = without_old_standards(generated->compiler_flags);
  plan.uses_tensors = uses_tensors(generated->entry_points);
  plan.other_sources = implementation.sources;
  for (const fs::path& file : {implementation.sources[0], *implementation.header, plan.model}) {
    if (!llvm::is_contained(plan.quote_folders, file.parent_path()))
      plan.quote_folders.push_back(file.parent_path());
  }

  // The output for a header includes it, and the header need not be fit for two translation units. The output
  // for a source file repeats what it needs of it, so the two cannot share one.
  std::vector<std::string> includes;
  if (is_source(plan.model)) {
    includes = {plan.model.filename().string(), generated->header_name};
  } else {
    includes = {implementation.sources[0].filename().string(), generated->header_name};
    plan.other_sources.erase(plan.other_sources.begin());
  }
  plan.main_source = folder / "adtool_check.cpp";
  const std::string tape_obstacle =
      has_scalar_tape(generated->entry_points) ? build_scalar_tape(plan, *generated) : "";
  write_whole_file(
      plan.main_source,
      check_source(*generated, includes, is_source(plan.model) ? generated->fields : "", tape_obstacle));
  return plan;
}

}  // namespace adtool
