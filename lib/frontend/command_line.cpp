#include "frontend/command_line.h"

#include <llvm/ADT/STLExtras.h>

namespace adtool::frontend {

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
                                    ADTOOL_CLANG_RESOURCE_DIR};
  llvm::append_range(words, request.flags);
  llvm::append_range(words, std::move(extra));
  // Kernels are not differentiated, but a .cu file's plain functions are.
  if (language == Language::kCpp && request.model.extension() == ".cu")
    words.insert(words.end(), {"-D__host__=", "-D__device__=", "-D__global__=", "-D__forceinline__=inline"});
  words.insert(words.end(), {"-x", language == Language::kCuda ? "cuda" : "c++", "--", file.string()});
  return words;
}

}  // namespace adtool::frontend
