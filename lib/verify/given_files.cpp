#include "given_files.h"

#include <algorithm>
#include <stdexcept>

#include <llvm/ADT/STLExtras.h>

#include "files.h"
#include "toolchain.h"

namespace adtool {
namespace {

namespace fs = std::filesystem;
using frontend::Survey;

bool is_header(const fs::path& file) {
  return llvm::is_contained({".h", ".hpp", ".hh", ".hxx", ".cuh"}, file.extension().string());
}

void add_once(std::vector<fs::path>& paths, const fs::path& path) {
  if (!llvm::is_contained(paths, path)) paths.push_back(path);
}

void refuse_other_copy(const std::vector<Survey>& units, const fs::path& wanted) {
  for (const Survey& unit : units) {
    if (includes_file(unit, wanted)) continue;
    for (const fs::path& file : llvm::make_first_range(unit.files)) {
      if (file.filename() == wanted.filename() && file != unit.source) {
        throw std::runtime_error("the implementation does not include '" + wanted.string() + "' but '" +
                                 file.string() + "'");
      }
    }
  }
}

}  // namespace

bool is_source(const fs::path& file) {
  return llvm::is_contained({".cpp", ".cc", ".cxx", ".c++", ".C", ".cu"}, file.extension().string());
}

GivenFiles sort_given_files(const std::vector<fs::path>& files, const Generated& generated, CheckPlan& plan) {
  GivenFiles given;
  for (const fs::path& file : files) {
    const std::string name = "'" + file.string() + "'";
    if (!fs::is_regular_file(file)) throw std::runtime_error("--impl: there is no file " + name);
    if (!is_source(file) && !is_header(file))
      throw std::runtime_error("--impl: " + name + " is neither a source nor a header of C++ or CUDA");
    add_once(is_source(file) ? given.sources : given.headers, located(file));
    plan.uses_cuda = plan.uses_cuda || frontend::is_cuda(file);
  }
  const auto named = [](std::vector<fs::path>& paths, const fs::path& name) {
    return std::ranges::find(paths, name, [](const fs::path& file) { return file.filename(); });
  };
  if (const auto copy = named(given.sources, generated.source_name); copy != given.sources.end())
    std::iter_swap(given.sources.begin(), copy);

  const fs::path beside = given.sources.empty() ? "" : given.sources[0].parent_path() / generated.header_name;
  if (const auto header = named(given.headers, generated.header_name); header != given.headers.end()) {
    given.derivatives_header = *header;
  } else if (fs::exists(beside)) {
    given.derivatives_header = beside;
  } else {
    given.derivatives_header = plan.folder / generated.header_name;
    write_whole_file(given.derivatives_header, generated.header);
  }

  if (!given.sources.empty()) add_once(plan.quote_folders, given.sources[0].parent_path());
  add_once(plan.quote_folders, given.derivatives_header.parent_path());
  add_once(plan.quote_folders, plan.model.parent_path());
  for (const fs::path& file : llvm::concat<const fs::path>(given.sources, given.headers))
    add_once(plan.quote_folders, file.parent_path());
  return given;
}

Survey survey_for(const CheckPlan& plan, const fs::path& file) {
  std::vector<std::string> flags;
  for (const fs::path& folder : plan.quote_folders) flags.insert(flags.end(), {"-iquote", folder.string()});
  llvm::append_range(flags, plan.flags);
  if (plan.uses_cuda) {
    flags.insert(flags.end(),
                 {"--cuda-path=" + cuda_toolkit().string(), "-isystem", (cuda_toolkit() / "include").string(),
                  "-isystem", (cuda_toolkit() / "include/cccl").string()});
  }
  return survey_file(file, flags);
}

bool includes_file(const Survey& unit, const fs::path& file) {
  return llvm::any_of(llvm::make_first_range(unit.files), [&](const fs::path& each) {
    std::error_code ignored;
    return fs::equivalent(each, file, ignored);
  });
}

std::vector<Survey> survey_given_files(const GivenFiles& given, const CheckPlan& plan) {
  std::vector<Survey> units;
  units.reserve(given.sources.size());
  for (const fs::path& source : given.sources) units.push_back(survey_for(plan, source));
  const auto is_seen = [&](const fs::path& file) {
    return llvm::any_of(units, [&](const Survey& unit) { return includes_file(unit, file); });
  };
  if (llvm::is_contained(given.headers, given.derivatives_header))
    refuse_other_copy(units, given.derivatives_header);
  for (const fs::path& header : given.headers) {
    if (is_seen(header)) continue;
    Survey unit = survey_for(plan, header);
    std::erase_if(units, [&](const Survey& earlier) {
      return !is_source(earlier.source) && includes_file(unit, earlier.source);
    });
    units.push_back(std::move(unit));
  }
  refuse_other_copy(units, plan.model);
  // The generated header follows a link to the model.
  if (!is_seen(plan.model))
    units.push_back(survey_for(plan, is_source(plan.model) ? plan.model : fs::canonical(plan.model)));
  return units;
}

std::set<fs::path> included_from(const std::vector<Survey>& units, const std::vector<fs::path>& roots,
                                 bool only_quoted) {
  std::set<fs::path> found;
  for (std::vector<fs::path> pending = roots; !pending.empty();) {
    const fs::path file = std::move(pending.back());
    pending.pop_back();
    if (!found.insert(file).second) continue;
    for (const Survey& unit : units) {
      const auto place = unit.files.find(file);
      if (place == unit.files.end()) continue;
      for (const Survey::Include& include : place->second.includes) {
        if (include.is_quoted || !only_quoted) pending.push_back(include.file);
      }
    }
  }
  return found;
}

}  // namespace adtool
