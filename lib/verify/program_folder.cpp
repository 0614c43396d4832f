#include "program_folder.h"

#include <algorithm>
#include <array>
#include <set>
#include <sstream>

#include "adtool/driver/resources.h"
#include "build_settings.h"
#include "files.h"
#include "toolchain.h"

namespace adtool {
namespace {

namespace fs = std::filesystem;

bool is_within(const fs::path& file, const fs::path& folder) {
  return std::ranges::mismatch(folder, file).in1 == folder.end();
}

// Where each file goes. The user's files keep their places under the folder that they all share, so that
// their relative includes still hold.
class Places {
 public:
  Places(const CheckPlan& plan, const std::set<fs::path>& files) : plan_(plan), files_(files) {
    root_ = plan.model.parent_path();
    for (const fs::path& file : files) {
      while (!is_within(file, plan.folder) && !is_within(file, root_)) root_ = root_.parent_path();
    }
  }

  [[nodiscard]] fs::path of(const fs::path& path) const {
    const bool generated = is_within(path, plan_.folder);
    const fs::path relative = path.lexically_relative(generated ? plan_.folder : root_);
    return (fs::path(generated ? "check" : "model") / relative).lexically_normal();
  }

  // An include folder must exist in the copy too, even if it is above every file.
  void cover(const fs::path& folder) {
    while (!is_within(folder, root_)) root_ = root_.parent_path();
  }

  [[nodiscard]] bool holds_a_file(const fs::path& folder) const {
    return std::ranges::any_of(files_, [&](const fs::path& file) { return is_within(file, folder); });
  }

 private:
  const CheckPlan& plan_;
  const std::set<fs::path>& files_;
  fs::path root_;
};

// The inside of a quoted CMake argument that stands for exactly `text`.
std::string escaped(const std::string& text) {
  std::string result;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (text.compare(i, 2, "$<") == 0) {
      result += "$<1:$>";
      continue;
    }
    if (std::string_view("\\\"$;").find(text[i]) != std::string_view::npos) result += '\\';
    result += text[i];
  }
  return result;
}

struct Flags {
  std::vector<fs::path> include_folders;
  std::vector<std::string> options;
};

// Keeps what means the same on another machine.
Flags portable_flags(const CheckPlan& plan) {
  const std::vector<std::string>& words = plan.flags;
  Flags flags;
  for (std::size_t i = 0; i < words.size(); ++i) {
    std::string word = words[i];
    if ((word == "-I" || word == "-D" || word == "-U" || word == "-iquote") && i + 1 < words.size()) {
      word += words[++i];
    }
    if (word.starts_with("-I") || word.starts_with("-iquote")) {
      const fs::path folder = fs::weakly_canonical(fs::absolute(word.substr(word[1] == 'I' ? 2 : 7)));
      flags.include_folders.push_back(folder.has_filename() ? folder : folder.parent_path());
    } else if (std::ranges::any_of(std::array{"-D", "-U", "-std=", "-f", "-m", "-O"},
                                   [&](const char* prefix) { return word.starts_with(prefix); })) {
      flags.options.push_back(word);
    }
  }
  return flags;
}

void write_target(std::ostream& out, const char* name, const std::vector<fs::path>& sources,
                  const CheckPlan& plan, const Places& places, const Flags& flags) {
  const auto here = [&](const fs::path& path) {
    return "${CMAKE_CURRENT_SOURCE_DIR}/" + escaped(places.of(path).generic_string());
  };
  out << "\nadd_executable(" << name;
  for (const fs::path& source : sources) out << "\n  \"" << here(source) << '"';
  out << ")\ntarget_link_libraries(" << name << " PRIVATE "
      << (plan.uses_tensors ? "ad::verify_tensors" : "ad::verify") << ")\n";
  for (const fs::path& folder : flags.include_folders) {
    out << "target_include_directories(" << name << " PRIVATE \"" << here(folder) << "\")\n";
  }
  out << "target_compile_options(" << name << " PRIVATE -UNDEBUG";
  for (const std::string& flag : check_flags(plan)) out << ' ' << flag;
  for (const fs::path& folder : plan.quote_folders) out << "\n  \"-iquote" << here(folder) << '"';
  for (const std::string& option : flags.options) out << "\n  \"" << escaped(option) << '"';
  out << ")\n";
  for (const std::string& option : flags.options) {
    if (option.starts_with("-f"))
      out << "target_link_options(" << name << " PRIVATE \"" << escaped(option) << "\")\n";
  }
}

std::string project_text(const CheckPlan& plan, const Places& places, const Flags& flags) {
  std::ostringstream out;
  out << "# Written by `adtool verify`. To run the check:\n"
      << "#   cmake -S . -B build && cmake --build build --parallel 4 && build/adtool_check\n"
      << "cmake_minimum_required(VERSION 3.22)\n"
      << "project(adtool_check LANGUAGES C CXX)\n"
      << "set(CMAKE_CXX_STANDARD 20)\n"
      << "set(CMAKE_CXX_EXTENSIONS OFF)\n"
      << "if(NOT CMAKE_BUILD_TYPE)\n  set(CMAKE_BUILD_TYPE Release)\nendif()\n\n"
      << (plan.uses_tensors
              ? "list(APPEND CUDNN_FRONTEND_ROOT \"${CMAKE_CURRENT_SOURCE_DIR}/cudnn-frontend\")\n"
                "include(adtool/cmake/cuda.cmake)\nadd_subdirectory(adtool/runtime)\n"
              : "add_subdirectory(adtool/runtime/verify)\n");
  std::vector<fs::path> sources = plan.other_sources;
  sources.insert(sources.begin(), plan.main_source);
  write_target(out, "adtool_check", sources, plan, places, flags);
  if (!plan.tape_source.empty()) {
    write_target(out, "adtool_tape", {plan.tape_source}, plan, places, flags);
    out << "add_dependencies(adtool_check adtool_tape)\n";
  }
  return out.str();
}

void copy_tree(const fs::path& from, const fs::path& to) {
  fs::create_directories(to.parent_path());
  fs::copy(from, to, fs::copy_options::recursive);
}

}  // namespace

void write_program_folder(const CheckPlan& plan, const fs::path& folder) {
  const fs::path runtime = fs::canonical(runtime_include_directory()).parent_path();
  std::set<fs::path> files = files_of_check(plan);
  std::erase_if(files, [&](const fs::path& file) { return is_within(file, runtime / "include"); });

  Places places(plan, files);
  Flags flags = portable_flags(plan);
  std::erase_if(flags.include_folders, [&](const fs::path& path) { return !places.holds_a_file(path); });
  for (const fs::path& path : flags.include_folders) places.cover(path);

  for (const fs::path& file : files) copy_tree(file, folder / places.of(file));
  if (plan.uses_tensors) {
    copy_tree(runtime, folder / "adtool/runtime");
    copy_tree(runtime.parent_path() / "cmake", folder / "adtool/cmake");
    const fs::path frontend = build_settings::kCudnnFrontend;
    if (fs::exists(frontend / "cudnn_frontend.h")) {
      for (const fs::directory_entry& entry : fs::directory_iterator(frontend)) {
        const fs::path name = entry.path().filename();
        if (name.string().starts_with("cudnn_")) copy_tree(entry, folder / "cudnn-frontend/include" / name);
      }
    }
  } else {
    copy_tree(runtime / "include", folder / "adtool/runtime/include");
    copy_tree(runtime / "verify", folder / "adtool/runtime/verify");
  }
  write_whole_file(folder / "CMakeLists.txt", project_text(plan, places, flags));
}

}  // namespace adtool
