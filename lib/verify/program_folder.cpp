#include "program_folder.h"

#include <algorithm>
#include <array>
#include <map>
#include <set>
#include <sstream>

#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/SHA256.h>

#include "adtool/driver/resources.h"
#include "adtool/host/installation.h"
#include "files.h"
#include "kernel_sources.h"
#include "mirror.h"
#include "toolchain.h"

namespace adtool {
namespace {

namespace fs = std::filesystem;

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

  [[nodiscard]] fs::path of(const fs::path& copy) const {
    const fs::path path = original_of(plan_, copy);
    const bool generated = is_within(path, plan_.folder);
    const fs::path relative = path.lexically_relative(generated ? plan_.folder : root_);
    return (fs::path(generated ? "check" : "model") / relative).lexically_normal();
  }

  // For the inside of a quoted argument.
  [[nodiscard]] std::string in_cmake(const fs::path& path) const {
    return "${CMAKE_CURRENT_SOURCE_DIR}/" + escaped(of(path).generic_string());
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
      flags.include_folders.push_back(
          original_of(plan, folder.has_filename() ? folder : folder.parent_path()));
    } else if (std::ranges::any_of(std::array{"-D", "-U", "-std=", "-f", "-m", "-O"},
                                   [&](const char* prefix) { return word.starts_with(prefix); })) {
      flags.options.push_back(word);
    }
  }
  return flags;
}

void write_target(std::ostream& out, const char* name, const std::vector<fs::path>& sources,
                  const CheckPlan& plan, const Places& places, const Flags& flags) {
  out << "\nadd_executable(" << name;
  for (const fs::path& source : sources) out << "\n  \"" << places.in_cmake(source) << '"';
  out << ")\ntarget_link_libraries(" << name << " PRIVATE "
      << (plan.uses_tensors ? "ad::verify_tensors" : "ad::verify") << ")\n";
  for (const fs::path& folder : flags.include_folders) {
    out << "target_include_directories(" << name << " PRIVATE \"" << places.in_cmake(folder) << "\")\n";
  }
  out << "target_compile_options(" << name << " PRIVATE -UNDEBUG";
  for (const std::string& flag : check_flags(plan)) out << ' ' << flag;
  for (const fs::path& folder : plan.quote_folders) {
    if (original_of(plan, folder) == folder) out << "\n  \"-iquote" << places.in_cmake(folder) << '"';
  }
  for (const std::string& option : flags.options) out << "\n  \"" << escaped(option) << '"';
  out << ")\n";
  for (const std::string& option : flags.options) {
    if (option.starts_with("-f"))
      out << "target_link_options(" << name << " PRIVATE \"" << escaped(option) << "\")\n";
  }
}

// A target of its own, since nvcc takes few of the C++ compiler's options.
void write_kernels(std::ostream& out, const std::vector<fs::path>& sources, const CheckPlan& plan,
                   const Places& places, const Flags& flags) {
  if (!sources.empty()) {
    out << "\nif(NOT ADTOOL_CUDA)\n  message(FATAL_ERROR \"This check has CUDA sources, and so needs "
           "nvcc\")\nendif()\n";
  }
  out << "\nif(ADTOOL_CUDA)\nfind_package(CUDAToolkit REQUIRED)\nset(kernels";
  for (const fs::path& source : llvm::concat<const fs::path>(sources, plan.kernel_sources))
    out << "\n  \"" << places.in_cmake(source) << '"';
  out << ")\nset_source_files_properties(${kernels} PROPERTIES LANGUAGE CUDA)\n"
      << "add_library(adtool_kernels OBJECT ${kernels})\n"
      << "target_include_directories(adtool_kernels PRIVATE adtool/runtime/include";
  for (const fs::path& folder : llvm::concat<const fs::path>(plan.quote_folders, flags.include_folders)) {
    if (original_of(plan, folder) == folder) out << "\n  \"" << places.in_cmake(folder) << '"';
  }
  out << ")\nset(CMAKE_CUDA_FLAGS_RELEASE \"\")\n"
      << "target_compile_options(adtool_kernels PRIVATE -UNDEBUG --expt-relaxed-constexpr -w -Xcompiler="
      << llvm::join(check_flags(plan), ",");
  for (const std::string& option : flags.options) {
    if (option.starts_with("-D") || option.starts_with("-U")) out << "\n  \"" << escaped(option) << '"';
  }
  out << ")\ntarget_link_libraries(adtool_check PRIVATE adtool_kernels CUDA::cudart_static)\n";
  if (!plan.kernel_sources.empty())
    out << "target_compile_definitions(adtool_check PRIVATE " << kKernelsMacro << ")\n";
  out << "endif()\n";
}

// Tells the program the hashes of the files that it is built from, and of those that they were copied from.
// They are in a definition too, so that a change which keeps a file's date still compiles everything again.
void write_hashes(std::ostream& out, const Places& places, const std::set<fs::path>& files) {
  out << "\nfile(READ check/adtool_originals.inc hashes)\nforeach(source";
  for (const fs::path& file : files) out << "\n    \"" << places.in_cmake(file) << '"';
  out << ")\n  file(SHA256 \"${source}\" hash)\n"
      << "  string(APPEND hashes \"{R\\\"path(${source})path\\\", \\\"${hash}\\\", false},\\n\")\n"
      << "  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS \"${source}\")\nendforeach()\n"
      << "file(CONFIGURE OUTPUT hashes/adtool_sources.inc CONTENT @hashes@ @ONLY)\n"
      << "string(SHA256 hash \"${hashes}\")\n"
      << "foreach(target adtool_check adtool_kernels)\n  if(TARGET ${target})\n"
      << "    target_include_directories(${target} PRIVATE \"${CMAKE_CURRENT_BINARY_DIR}/hashes\")\n"
      << "    set_property(TARGET ${target} APPEND PROPERTY COMPILE_DEFINITIONS "
         "ADTOOL_SOURCES_HASH=${hash})\n"
      << "  endif()\nendforeach()\n";
}

std::string hashes_of_originals(const CheckPlan& plan, const std::set<fs::path>& files) {
  std::string text;
  for (const fs::path& file : files) {
    if (is_within(file, plan.folder)) continue;
    const std::string hash = llvm::toHex(
        llvm::SHA256::hash(llvm::arrayRefFromStringRef(read_whole_file(file))), /*LowerCase=*/true);
    text += '{' + string_literal(file.string()) + ", \"" + hash + "\", true},\n";
  }
  return text;
}

std::string project_text(const CheckPlan& plan, const Places& places, const Flags& flags,
                         const std::set<fs::path>& files) {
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
              : "")
      << (plan.uses_tensors || plan.uses_cuda ? "include(adtool/cmake/cuda.cmake)\n" : "")
      << (plan.uses_tensors ? "add_subdirectory(adtool/runtime)\n"
                            : "add_subdirectory(adtool/runtime/verify)\n");
  std::vector<fs::path> sources;
  std::vector<fs::path> kernels;
  (plan.launches_kernels ? kernels : sources).push_back(plan.main_source);
  for (const fs::path& source : plan.other_sources)
    (frontend::is_cuda(source) ? kernels : sources).push_back(source);
  write_target(out, "adtool_check", sources, plan, places, flags);
  if (!kernels.empty() || !plan.kernel_sources.empty()) write_kernels(out, kernels, plan, places, flags);
  write_hashes(out, places, files);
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
  const fs::path runtime = runtime_include_directory().parent_path();
  std::map<fs::path, fs::path> copies;  // of each original, the file to take
  for (const fs::path& file : files_of_check(plan)) {
    const fs::path original = original_of(plan, file);
    if (!is_within(file, runtime / "include") && (original != file || !copies.contains(file)))
      copies[original] = file;
  }
  const auto originals = llvm::make_first_range(copies);
  const std::set<fs::path> files(originals.begin(), originals.end());

  Places places(plan, files);
  Flags flags = portable_flags(plan);
  std::erase_if(flags.include_folders, [&](const fs::path& path) { return !places.holds_a_file(path); });
  for (const fs::path& path : flags.include_folders) places.cover(path);

  for (const auto& [original, file] : copies) copy_tree(file, folder / places.of(original));
  write_whole_file(folder / "check/adtool_originals.inc", hashes_of_originals(plan, files));
  if (plan.uses_tensors || plan.uses_cuda)
    copy_tree(runtime.parent_path() / "cmake", folder / "adtool/cmake");
  if (plan.uses_tensors) {
    copy_tree(runtime, folder / "adtool/runtime");
    const fs::path frontend = host::installation_root() / "share/adtool/cudnn-frontend";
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
  write_whole_file(folder / "CMakeLists.txt", project_text(plan, places, flags, files));
}

}  // namespace adtool
