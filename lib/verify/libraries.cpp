#include "libraries.h"

#include <cstdlib>
#include <optional>
#include <stdexcept>

#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/Program.h>

#include "adtool/host/installation.h"
#include "build_settings.h"
#include "files.h"
#include "process.h"

namespace adtool {
namespace {

namespace fs = std::filesystem;
using Arguments = std::vector<std::string>;

constexpr bool kHasCuda = *build_settings::kCudaToolkit != '\0';

struct Toolkit {
  fs::path root, libraries;
};

std::optional<Toolkit> find_toolkit() {
  if (!kHasCuda) return std::nullopt;
  std::vector<fs::path> roots{build_settings::kCudaToolkit};
  if (const char* named = std::getenv("CUDA_PATH")) roots.emplace_back(named);
  if (const auto nvcc = llvm::sys::findProgramByName("nvcc"))
    roots.push_back(fs::canonical(*nvcc).parent_path().parent_path());
  roots.emplace_back("/usr/local/cuda");
  const std::string of_this_version = std::string("libcudart.so.") + build_settings::kCudaVersion;
  for (const fs::path& root : roots) {
    for (const char* folder : {build_settings::kCudaLibraryFolder, "lib64", "lib"}) {
      if (fs::exists(root / folder / "libcudart_static.a") && fs::exists(root / folder / of_this_version))
        return Toolkit{root, root / folder};
    }
  }
  return std::nullopt;
}

// Where the build found it, if it is there on this machine too, and otherwise wherever the linker does.
Arguments system_library(const fs::path& library) {
  if (!library.is_absolute()) return {library};
  if (fs::exists(library)) return {library, "-Wl,-rpath," + library.parent_path().string()};
  return {"-l:" + library.filename().string()};
}

std::optional<Arguments> cudnn_library(const Toolkit& toolkit) {
  const fs::path built_with = build_settings::kCudnn;
  if (built_with.empty()) return Arguments();
  for (const fs::path& library : {built_with, toolkit.libraries / built_with.filename()}) {
    if (fs::exists(library)) return system_library(library);
  }
  return std::nullopt;
}

std::string archive(const std::string& name) {
  return host::installed("lib/adtool/lib" + name + ".a");
}

Arguments tensor_libraries(const std::optional<Arguments>& cudnn) {
  const std::string variant = kHasCuda && !cudnn ? "_cpu" : "";
  Arguments line{archive("ad_verify_tensors" + variant), archive("ad_verify"),
                 archive("ad_runtime" + variant)};
  for (const llvm::StringRef library : llvm::split(build_settings::kCpuLibraries, ';')) {
    if (!library.empty()) llvm::append_range(line, system_library(library.str()));
  }
  if (cudnn) llvm::append_range(line, *cudnn);
  return line;
}

}  // namespace

Arguments libraries_of(const CheckPlan& plan) {
  const std::optional<Toolkit> toolkit = find_toolkit();
  const std::optional<Arguments> cudnn =
      toolkit && plan.uses_tensors ? cudnn_library(*toolkit) : std::nullopt;
  Arguments line = plan.uses_tensors ? tensor_libraries(cudnn) : Arguments{archive("ad_verify")};
  if (plan.is_bound) line.insert(line.begin(), archive("ad_binding"));
  if (toolkit && (cudnn || plan.uses_cuda || plan.builds_kernels)) {
    const std::string folder = toolkit->libraries;
    llvm::append_values(line, "-L" + folder, "-Wl,-rpath," + folder, "-lcudart_static", "-ldl", "-lrt",
                        "-lpthread");
  }
  return line;
}

Arguments mpi_flags(const fs::path& folder) {
  const fs::path output = folder / "mpi_flags";
  if (!llvm::sys::findProgramByName("mpicxx") || run_program({"mpicxx", "-show"}, output).status != 0)
    throw std::runtime_error("--ranks needs MPI's mpicxx and mpirun on the path");
  const std::string text = read_whole_file(output);
  Arguments flags;
  for (const llvm::StringRef word : llvm::split(llvm::StringRef(text).trim(), ' ')) {
    if (word.starts_with("-I") || word.starts_with("-L") || word.starts_with("-l") ||
        word.starts_with("-Wl,"))
      flags.push_back(word.str());
  }
  return flags;
}

bool has_cuda_toolkit() {
  return find_toolkit().has_value();
}

fs::path cuda_toolkit() {
  if (!kHasCuda)
    throw std::runtime_error("--impl: this adtool was built without CUDA, so it takes no .cu or .cuh files");
  if (const std::optional<Toolkit> toolkit = find_toolkit()) return toolkit->root;
  throw std::runtime_error(std::string("--impl: a .cu or .cuh file needs CUDA Toolkit ") +
                           build_settings::kCudaVersion + "; put its nvcc on the path, or set CUDA_PATH");
}

}  // namespace adtool
