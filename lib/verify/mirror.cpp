#include "mirror.h"

#include <array>
#include <stdexcept>
#include <tuple>

#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/raw_ostream.h>

#include "files.h"
#include "given_files.h"

namespace adtool {
namespace {

namespace fs = std::filesystem;
using frontend::Survey;
using Kind = Survey::Branch::Kind;

constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

fs::path mirror_root(const CheckPlan& plan) {
  return plan.folder / "mirror";
}

bool is_generated(const CheckPlan& plan, const fs::path& path) {
  return is_within(path, plan.folder);
}

fs::path mirrored(const CheckPlan& plan, const fs::path& path) {
  return is_generated(plan, path) ? path : mirror_root(plan) / path.relative_path();
}

// Translation units may see different parts of one file.
std::map<fs::path, Survey::File> merged_files(const std::vector<Survey>& units) {
  const auto merge = [](auto& into, const auto& from, const auto& key) {
    for (const auto& item : from) {
      if (llvm::none_of(into, [&](const auto& known) { return key(known) == key(item); }))
        into.push_back(item);
    }
  };
  std::map<fs::path, Survey::File> files;
  for (const Survey& unit : units) {
    for (const auto& [path, file] : unit.files) {
      Survey::File& all = files[path];
      all.text = file.text;
      merge(all.includes, file.includes, [](const Survey::Include& each) { return each.begin; });
      merge(all.fusions, file.fusions, [](const Survey::Fusion& each) { return each.body; });
      merge(all.branches, file.branches,
            [](const Survey::Branch& each) { return std::tuple(each.kind, each.begin, each.end); });
    }
  }
  return files;
}

void require_sound_fusions(const std::vector<Survey>& units) {
  std::set<std::string> diagnostics;
  for (const Survey& unit : units) {
    if (!unit.refusals.empty()) diagnostics.insert(unit.refusals);
  }
  for (const Survey& unit : diagnostics.empty() ? llvm::ArrayRef(units) : llvm::ArrayRef<Survey>()) {
    for (const auto& [name, error] : unit.fusions_elsewhere) {
      if (llvm::none_of(
              units, [&wanted = name](const Survey& other) { return other.fusions_here.contains(wanted); }))
        diagnostics.insert(error);
    }
  }
  if (diagnostics.empty()) return;
  for (const Survey& unit : units) llvm::errs() << unit.errors;
  llvm::errs() << llvm::join(diagnostics, "");
  throw std::runtime_error("a function marked AD_FUSION_OF cannot be verified; the errors are above");
}

std::string fusion_hook(const fs::path& file, const Survey::Fusion& fusion) {
  std::string hook =
      llvm::join_items("", fusion.is_derivative ? " AD_DETAIL_FUSED_DERIVATIVE(" : " AD_DETAIL_FUSION(",
                       string_literal(file.string()), ", ", std::to_string(fusion.line), ", (", fusion.name,
                       "), (", fusion.reference, "), (", llvm::join(fusion.parameters, ", "), ")");
  std::vector<std::string> arguments;
  arguments.reserve(fusion.arguments.size());
  for (const std::string& name : fusion.arguments)
    arguments.push_back("::ad::detail::verify::for_reference(" + name + ')');
  if (fusion.is_derivative) hook += ", (" + llvm::join(arguments, ", ") + ")";
  return hook + ") ";
}

class Hooks {
 public:
  explicit Hooks(Edits edits) : edits_(std::move(edits)) {}

  void watch_entry(const WatchedBranch& function, std::size_t body) {
    insert(function.file, body, add(function) + "true);");
  }

  void watch(const fs::path& file, const Survey::Branch& branch) {
    constexpr std::array kKinds{"kChoice", "kLoop", "kLoop", "kCase"};
    const std::string took =
        add({kKinds[static_cast<std::size_t>(branch.kind)], file, branch.line, branch.text});
    if (branch.kind == Kind::kRangeLoop) {
      insert(file, branch.begin, took + "false); ");
      insert(file, branch.end, " if (!" + took + "true)) {} else ");
    } else if (branch.kind == Kind::kCase) {
      insert(file, branch.begin, " (void)" + took + "false), ");
      insert(file, branch.end, took + "true);");
    } else {
      insert(file, branch.begin, took + "static_cast<bool>(");
      insert(file, branch.end, "))");
    }
  }

  void insert(const fs::path& file, std::size_t at, std::string text) {
    edits_[file].push_back({at, at, std::move(text)});
  }

  Edits& edits() { return edits_; }
  std::vector<WatchedBranch> take_branches() { return std::move(branches_); }

 private:
  // Returns the start of the call that records it.
  std::string add(const WatchedBranch& branch) {
    branches_.push_back(branch);
    return " ::ad::detail::verify::took(" + std::to_string(branches_.size() - 1) + ", ";
  }

  Edits edits_;
  std::vector<WatchedBranch> branches_;
};

// A copy includes copies, and whatever includes a copy must be one, or a header would be read twice.
void close_over_includes(const std::map<fs::path, Survey::File>& files, Edits& edits) {
  for (std::size_t known = 0; known != edits.size();) {
    known = edits.size();
    for (const auto& [path, file] : files) {
      for (const Survey::Include& include : file.includes) {
        if (edits.contains(include.file)) edits.try_emplace(path);
        if (edits.contains(path) && include.is_quoted && files.contains(include.file))
          edits.try_emplace(include.file);
      }
    }
  }
}

// An absolute path or a link would lead back to an original. Generated files are found by the quote folders.
void redirect_includes(const CheckPlan& plan, const fs::path& path, const Survey::File& file, Edits& edits) {
  for (const Survey::Include& include : file.includes) {
    const std::string name = include.file.lexically_relative(path.parent_path()).string();
    if (edits.contains(include.file) && !is_generated(plan, include.file) && include.begin != include.end &&
        name.find_first_of("\"\n\r") == std::string::npos)
      edits[path].push_back({include.begin, include.end, '"' + name + '"'});
  }
}

std::string hook_headers(const CheckPlan& plan, const fs::path& path, const Survey::File& file) {
  const bool has_fusions = plan.uses_tensors && !file.fusions.empty();
  if (is_generated(plan, path) && !has_fusions) return "";
  return llvm::join_items("", "#include <ad/detail/verify/branch.h>\n",
                          has_fusions ? "#include <ad/detail/verify/fusion.h>\n" : "");
}

std::string opening(const fs::path& path, const std::string& headers) {
  return headers.empty() ? "" : headers + "#line 1 " + string_literal(path.string()) + '\n';
}

void point_at_mirror(CheckPlan& plan, const Edits& edits) {
  for (fs::path& source : plan.other_sources) {
    if (edits.contains(source)) source = mirrored(plan, source);
  }
  // The originals stay, for what only the check's compiler includes.
  std::vector<fs::path> folders;
  for (const fs::path& folder : plan.quote_folders) {
    fs::create_directories(mirrored(plan, folder));
    if (!is_generated(plan, folder)) folders.push_back(mirrored(plan, folder));
    folders.push_back(folder);
  }
  plan.quote_folders = std::move(folders);
  std::vector<std::string> flags;
  for (std::size_t i = 0; i < plan.flags.size(); ++i) {
    const bool takes_folder =
        (plan.flags[i] == "-I" || plan.flags[i] == "-iquote") && i + 1 < plan.flags.size();
    if (takes_folder && fs::exists(mirrored(plan, plan.flags[i + 1])))
      flags.insert(flags.end(), {plan.flags[i], mirrored(plan, plan.flags[i + 1]).string()});
    flags.push_back(plan.flags[i]);
  }
  plan.flags = std::move(flags);
}

}  // namespace

void write_copies(const std::vector<Survey>& units, Edits edits, CheckPlan& plan,
                  const HookHeaders& headers) {
  const std::map<fs::path, Survey::File> files = merged_files(units);
  close_over_includes(files, edits);
  for (const auto& [path, file] : files) {
    if (!edits.contains(path)) continue;
    if (!is_generated(plan, path)) redirect_includes(plan, path, file, edits);
    std::string text = edited(file.text, edits[path]);
    if (text.starts_with(kByteOrderMark)) text.erase(0, kByteOrderMark.size());
    fs::create_directories(mirrored(plan, path).parent_path());
    write_whole_file(mirrored(plan, path), opening(path, headers(path, file)) + text);
  }
  for (const Survey& unit : units) {
    if (!frontend::is_cuda(unit.source)) continue;
    for (const fs::path& path : llvm::make_first_range(unit.files))
      plan.cuda_files.insert(edits.contains(path) ? mirrored(plan, path) : path);
  }
  point_at_mirror(plan, edits);
}

std::vector<WatchedBranch> write_mirror(const Implementation& implementation, CheckPlan& plan) {
  const std::map<fs::path, Survey::File> files = merged_files(implementation.units);
  // A library is included with angle brackets.
  const std::set<fs::path> own =
      included_from(implementation.units, implementation.given_files, /*only_quoted=*/true);
  if (plan.uses_tensors) require_sound_fusions(implementation.units);

  Hooks hooks(implementation.edits);
  std::set<std::pair<fs::path, std::size_t>> entered;
  for (const Survey::Function& function : implementation.replacements) {
    if (entered.emplace(function.file, function.body).second)
      hooks.watch_entry({"kReplacement", function.file, function.line, function.qualified_name()},
                        function.body + 1);
  }
  for (const auto& [path, file] : files) {
    const bool is_watched = own.contains(path) && !is_generated(plan, path);
    // Plain C++ has no graph to expand a fusion in, so there it is ordinary code.
    for (const Survey::Fusion& fusion :
         plan.uses_tensors ? llvm::ArrayRef(file.fusions) : llvm::ArrayRef<Survey::Fusion>()) {
      if (is_watched && !is_source(plan.model))
        hooks.watch_entry({"kFusion", path, fusion.line, llvm::StringRef(fusion.name).ltrim(':').str()},
                          fusion.body);
      hooks.insert(path, fusion.body, fusion_hook(path, fusion));
    }
    if (!is_watched) continue;
    for (const Survey::Branch& branch : file.branches) hooks.watch(path, branch);
  }

  write_copies(
      implementation.units, std::move(hooks.edits()), plan,
      [&](const fs::path& path, const Survey::File& file) { return hook_headers(plan, path, file); });
  return hooks.take_branches();
}

fs::path original_of(const CheckPlan& plan, const fs::path& path) {
  if (!is_within(path, mirror_root(plan))) return path;
  return path == mirror_root(plan) ? "/" : "/" / path.lexically_relative(mirror_root(plan));
}

}  // namespace adtool
