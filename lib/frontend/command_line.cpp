#include "frontend/command_line.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/Support/Program.h>

#include <cstdlib>

#include "adtool/frontend/survey.h"
#include "adtool/host/compiler.h"
#include "adtool/host/installation.h"

namespace adtool::frontend {
namespace {

// Left to itself, Clang would take the newest GCC's library, which need not be the project's.
std::vector<std::string> platform_flags(const std::vector<std::string>& flags) {
  const std::optional<host::Platform>& platform = host::platform_for(flags);
  if (!platform) return {};
  std::vector<std::string> words = {"--target=" + platform->target, "-nostdlibinc"};
  for (const auto& folder : platform->cpp_folders) llvm::append_values(words, "-stdlib++-isystem", folder);
  for (const auto& folder : platform->c_folders) llvm::append_values(words, "-idirafter", folder);
  return words;
}

// The one that the flags name, or else CUDA_PATH, or else nvcc's, or else the usual one.
std::optional<std::filesystem::path> cuda_toolkit(const std::vector<std::string>& flags) {
  std::vector<std::filesystem::path> roots;
  for (llvm::StringRef flag : llvm::reverse(flags)) {
    if (flag.consume_front("--cuda-path=")) roots.emplace_back(flag.str());
  }
  if (const char* named = std::getenv("CUDA_PATH")) roots.emplace_back(named);
  if (const auto nvcc = llvm::sys::findProgramByName("nvcc"))
    roots.push_back(std::filesystem::canonical(*nvcc).parent_path().parent_path());
  roots.emplace_back("/usr/local/cuda");
  const auto found = llvm::find_if(
      roots, [](const auto& root) { return std::filesystem::exists(root / "include/cuda_runtime.h"); });
  return found == roots.end() ? std::nullopt : std::optional(*found);
}

}  // namespace

bool is_cuda(const std::filesystem::path& file) {
  return file.extension() == ".cu" || file.extension() == ".cuh";
}

bool reads_as_cuda(const Request& request) {
  return is_cuda(request.model) && cuda_toolkit(request.flags);
}

std::vector<std::string> command_line(const Request& request, const std::filesystem::path& file,
                                      std::vector<std::string> extra) {
  std::vector<std::string> words = {ADTOOL_CLANG_PATH,
                                    "--driver-mode=g++",
                                    "-fsyntax-only",
                                    "-std=c++20",
                                    "-w",
                                    "-ferror-limit=0",
                                    "-fbracket-depth=1024",
                                    "-resource-dir",
                                    host::installed("lib/adtool/clang")};
  llvm::append_range(words, platform_flags(request.flags));
  // Clang swaps the first -include for a precompiled header beside it, which is another compiler's.
  if (llvm::is_contained(request.flags, "-include")) llvm::append_values(words, "-include", "stddef.h");
  llvm::append_range(words, host::without_compiler(request.flags));
  llvm::append_range(words, std::move(extra));
  llvm::append_values(words, "-idirafter",
                      host::installed("share/adtool/runtime/include/ad/detail/stand_ins"));
  const auto toolkit = is_cuda(request.model) ? cuda_toolkit(request.flags) : std::nullopt;
  if (toolkit) {
    // Only the host's side is read, which takes no GPU and no code generator that knows the toolkit.
    llvm::append_values(words, "--cuda-host-only", "-nocudalib", "--no-cuda-version-check",
                        "--cuda-path=" + toolkit->string(), "-idirafter", *toolkit / "include/cccl");
  } else if (is_cuda(request.model)) {
    llvm::append_values(words, "-D__host__=", "-D__device__=", "-D__global__=", "-D__forceinline__=inline");
  }
  words.insert(words.end(), {"-x", toolkit ? "cuda" : "c++", "--", file.string()});
  return words;
}

}  // namespace adtool::frontend
