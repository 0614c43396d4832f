#include "frontend/command_line.h"

#include <llvm/ADT/STLExtras.h>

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

}  // namespace

std::vector<std::string> command_line(const Request& request, const std::filesystem::path& file,
                                      std::vector<std::string> extra, Language language) {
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
  // Kernels are not differentiated, but a .cu file's plain functions are.
  if (language == Language::kCpp && request.model.extension() == ".cu")
    words.insert(words.end(), {"-D__host__=", "-D__device__=", "-D__global__=", "-D__forceinline__=inline"});
  words.insert(words.end(), {"-x", language == Language::kCuda ? "cuda" : "c++", "--", file.string()});
  return words;
}

}  // namespace adtool::frontend
