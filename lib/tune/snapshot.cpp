#include "tune/snapshot.h"

#include <stdexcept>

#include <llvm/ADT/STLExtras.h>

#include "adtool/driver/resources.h"
#include "adtool/edit/folder.h"
#include "bench/programs.h"
#include "edit/handover.h"
#include "verify/files.h"
#include "verify/mirror.h"
#include "verify/toolchain.h"

namespace adtool::tune {
namespace {

namespace fs = std::filesystem;
using frontend::Survey;

// The places of the flags' values that lead to the user's own headers.
std::vector<std::size_t> header_paths(const std::vector<std::string>& flags) {
  std::vector<std::size_t> places;
  for (std::size_t i = 1; i < flags.size(); ++i) {
    if (llvm::is_contained({"-I", "-iquote", "-include", "-imacros"}, flags[i - 1])) places.push_back(i);
  }
  return places;
}

// As Clang reads them, and as the timer's compiler does.
std::set<fs::path> files_of(const Assembly& assembly, const std::vector<std::string>& examples) {
  std::set<fs::path> files;
  for (const frontend::Input& input : assembly.generated.inputs) {
    if (!input.is_system) files.insert(located(input.path));
  }
  for (const Survey& unit : assembly.implementation.units) {
    for (const fs::path& file : llvm::make_first_range(unit.files)) files.insert(located(file));
  }
  const CheckPlan timer = bench::plan_timer(assembly, examples);
  for (const fs::path& file : files_of_check(timer)) files.insert(original_of(timer, file));
  std::erase_if(files,
                [&](const fs::path& file) { return is_within(file, timer.folder) || !fs::exists(file); });
  return files;
}

// The flags of a build lead to its own copies of an ejected folder's files, which no edit would reach.
bool reads_built_files(const Assembly& assembly) {
  return llvm::any_of(assembly.implementation.units, [](const Survey& unit) {
    return llvm::any_of(llvm::make_first_range(unit.files),
                        [](const fs::path& file) { return file.stem().extension() == ".built"; });
  });
}

[[noreturn]] void fail_for_change(const fs::path& file) {
  throw std::runtime_error("'" + file.string() + "' changed while adtool tune ran, and is left as it is now");
}

void require_text(const fs::path& file, const std::string& text) {
  if (!fs::is_regular_file(file) || read_whole_file(file) != text) fail_for_change(file);
}

}  // namespace

Snapshot::Snapshot(const bench::Options& options) : options_(options) {
  VerifyOptions& subject = options_.subject;
  const TemporaryFolder folder;
  Assembly assembly = assemble(subject, folder.path(), "tune");
  if (reads_built_files(assembly)) {
    subject.model.compiler_flags.push_back(std::string("-D") + edit::kIgnoreBuilt);
    assembly = assemble(subject, folder.path(), "tune");
  }
  subject.model.model = assembly.plan.model;
  subject.model.compiler_flags = assembly.generated.compiler_flags;
  subject.model.build_directory.clear();
  for (fs::path& file : subject.implementation) file = located(file);

  for (const fs::path& file : files_of(assembly, options.examples)) add_file(file);
  for (const fs::path& file : subject.implementation) add_file(file);
  add_file(subject.model.model);
  add_linked_folders(assembly);
  find_root();
  separate_implementation(assembly.generated);
}

void Snapshot::add_file(const fs::path& file) {
  const fs::path target = fs::canonical(file);
  const bool is_runtime = is_within(target, fs::canonical(runtime_include_directory()));
  (is_runtime ? runtime_headers_ : originals_).emplace(target, read_whole_file(target));
  if (target != file && !is_runtime) links_.emplace(file, target);
}

// An `#include` may go through a link to a folder, which the paths of the files do not show.
void Snapshot::add_linked_folders(const Assembly& assembly) {
  std::vector<fs::path> folders = assembly.plan.quote_folders;
  for (const std::size_t place : header_paths(assembly.plan.flags))
    folders.emplace_back(assembly.plan.flags[place]);
  const auto follow = [&](fs::path folder, const fs::path& name, const fs::path& file) {
    if (std::error_code ignored; !fs::equivalent(folder / name, file, ignored)) return;
    for (const fs::path& step : name.parent_path()) {
      const fs::path next = folder / step;
      folder = fs::canonical(next);
      if (fs::is_symlink(next)) links_.emplace(next, folder);
    }
  };
  for (const Survey& unit : assembly.implementation.units) {
    for (const auto& [path, file] : unit.files) {
      for (const Survey::Include& include : file.includes) {
        if (include.begin == include.end || !originals_.contains(fs::weakly_canonical(include.file)))
          continue;
        const fs::path name = file.text.substr(include.begin + 1, include.end - include.begin - 2);
        if (name.is_absolute() || is_within(path, assembly.plan.folder)) continue;
        follow(path.parent_path(), name, include.file);
        for (const fs::path& folder : folders) follow(folder, name, include.file);
      }
    }
  }
}

bool Snapshot::holds_a_file(const fs::path& folder) const {
  const auto is_inside = [&](const auto& entry) { return is_within(entry.first, folder); };
  return llvm::any_of(originals_, is_inside) || llvm::any_of(links_, is_inside);
}

void Snapshot::find_root() {
  root_ = options_.subject.model.model.parent_path();
  const auto cover = [&](const fs::path& path) {
    while (!is_within(path, root_)) root_ = root_.parent_path();
  };
  for (const fs::path& file : llvm::make_first_range(originals_)) cover(file);
  for (const auto& [link, target] : links_) {
    cover(link);
    cover(target);
  }
  const std::vector<std::string>& flags = options_.subject.model.compiler_flags;
  for (const std::size_t place : header_paths(flags)) {
    if (holds_a_file(flags[place])) cover(flags[place]);
  }
}

void Snapshot::separate_implementation(const Generated& generated) {
  for (const auto& [file, text] : originals_) fixed_.emplace(place_of(file), text);
  for (const fs::path& file : options_.subject.implementation) {
    const auto is_this = [&](const frontend::Input& input) {
      std::error_code ignored;
      return fs::equivalent(input.path, file, ignored);
    };
    if (llvm::any_of(generated.inputs, is_this) || runtime_headers_.contains(fs::canonical(file))) {
      throw std::runtime_error("--impl: '" + file.string() +
                               "' is part of the reference, which no edit may change; leave it out");
    }
    installed_.insert(fixed_.extract(place_of(fs::canonical(file))));
  }
}

fs::path Snapshot::place_of(const fs::path& original) const {
  return original.lexically_relative(root_);
}

void Snapshot::lay_out(const fs::path& copy, const Version& version) const {
  for (const Version* files : {&fixed_, &version}) {
    for (const auto& [place, text] : *files) {
      fs::create_directories((copy / place).parent_path());
      write_whole_file(copy / place, text);
    }
  }
  for (const auto& [link, target] : links_) {
    fs::create_directories((copy / place_of(link)).parent_path());
    fs::create_symlink(target.lexically_relative(link.parent_path()), copy / place_of(link));
  }
}

bench::Options Snapshot::options_for(const fs::path& copy) const {
  bench::Options options = options_;
  VerifyOptions& subject = options.subject;
  subject.model.model = copy / place_of(subject.model.model);
  for (fs::path& file : subject.implementation) file = copy / place_of(file);
  std::vector<std::string>& flags = subject.model.compiler_flags;
  for (const std::size_t place : header_paths(flags)) {
    if (holds_a_file(flags[place])) flags[place] = (copy / place_of(flags[place])).string();
  }
  return options;
}

bool Snapshot::watches(const fs::path& file) const {
  const fs::path target = fs::weakly_canonical(file);
  return is_within(target, fs::canonical(runtime_include_directory())) ||
         (originals_.contains(target) && fixed_.contains(place_of(target)));
}

void Snapshot::require_unchanged() const {
  for (const auto& [link, target] : links_) {
    if (std::error_code ignored; fs::canonical(link, ignored) != target) fail_for_change(link);
  }
  for (const auto* files : {&originals_, &runtime_headers_}) {
    for (const auto& [file, text] : *files) require_text(file, text);
  }
}

void Snapshot::install(const Version& version) {
  require_unchanged();
  std::map<fs::path, edit::Contents> changes;  // by folder
  for (const auto& [place, text] : version)
    changes[(root_ / place).parent_path()].emplace(place.filename().string(), text);
  for (const auto& [path, contents] : changes) {
    edit::Folder folder(path, options_.subject.model.model.stem().string(), edit::Folder::Access::kWrite);
    for (const std::string& name : llvm::make_first_range(contents)) {
      if (folder.read(name) != originals_.at(path / name)) fail_for_change(path / name);
    }
    folder.write(contents);
    for (const auto& [name, text] : contents) originals_[path / name] = *text;
  }
  installed_ = version;
}

}  // namespace adtool::tune
