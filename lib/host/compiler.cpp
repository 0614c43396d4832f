#include "adtool/host/compiler.h"

#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <cstdlib>
#include <map>

#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/Allocator.h>
#include <llvm/Support/CommandLine.h>
#include <llvm/Support/MemoryBuffer.h>
#include <llvm/Support/Program.h>
#include <llvm/Support/StringSaver.h>
#include <llvm/Support/WithColor.h>

namespace adtool::host {
namespace {

namespace fs = std::filesystem;
using Command = std::vector<std::string>;

bool names_compiler(const std::string& flag) {
  return flag.starts_with(kCompilerFlag);
}

// CXX may hold several words, as in `ccache g++`.
Command compiler_from_environment() {
  const char* named = std::getenv("CXX");
  if (named == nullptr) return {};
  if (std::error_code ignored; fs::is_regular_file(named, ignored)) return {named};
  llvm::BumpPtrAllocator allocator;
  llvm::StringSaver saver(allocator);
  llvm::SmallVector<const char*> words;
  llvm::cl::TokenizeGNUCommandLine(named, saver, words);
  return {words.begin(), words.end()};
}

Command flags_that_choose_platform(const Command& flags) {
  constexpr std::array kWithValue{"--sysroot", "-isysroot", "-target"};
  constexpr std::array kPrefixes{
      "--sysroot=", "-isysroot", "--target=", "--gcc-", "-stdlib=", "-nostdinc", "-m32", "-m64", "-mx32"};
  Command chosen;
  for (std::size_t i = 0; i < flags.size(); ++i) {
    if (llvm::is_contained(kWithValue, flags[i]) && i + 1 < flags.size()) {
      chosen.insert(chosen.end(), {flags[i], flags[i + 1]});
      ++i;
    } else if (llvm::any_of(kPrefixes, [&](const char* prefix) { return flags[i].starts_with(prefix); })) {
      chosen.push_back(flags[i]);
    }
  }
  return chosen;
}

// Both streams, in English. They go to memory, so that a full disk cannot change the answer.
std::optional<std::string> output_of(const Command& compiler, const std::vector<llvm::StringRef>& arguments) {
  std::vector<llvm::StringRef> words{"env", "LC_ALL=C"};
  llvm::append_range(words, compiler);
  llvm::append_range(words, arguments);
  const int memory = memfd_create("compiler output", 0);
  if (memory < 0) return std::nullopt;
  const std::string path = "/proc/self/fd/" + std::to_string(memory);
  const std::array<std::optional<llvm::StringRef>, 3> redirects{"", path, path};
  const int status = llvm::sys::ExecuteAndWait("/usr/bin/env", words, std::nullopt, redirects);
  const auto text = llvm::MemoryBuffer::getFileAsStream(path);
  close(memory);
  return status == 0 && text ? std::optional((*text)->getBuffer().str()) : std::nullopt;
}

std::optional<Platform> ask(const Command& compiler) {
  const std::optional<std::string> report = output_of(compiler, {"-E", "-v", "-x", "c++", "/dev/null"});
  const std::optional<std::string> own = output_of(compiler, {"-print-file-name=include"});
  if (!report || !own) return std::nullopt;
  const llvm::StringRef text = *report;
  const llvm::StringRef list =
      text.split("#include <...> search starts here:\n").second.split("End of search list.").first;
  Platform platform{text.split("\nTarget: ").second.split('\n').first.str(), {}, {}};
  if (list.empty() || platform.target.empty()) return std::nullopt;

  const fs::path intrinsics = fs::weakly_canonical(llvm::StringRef(*own).trim().str());
  std::vector<fs::path>* folders = &platform.cpp_folders;
  for (const llvm::StringRef line : llvm::split(list.rtrim('\n'), '\n')) {
    const fs::path folder = fs::weakly_canonical(line.ltrim().str());
    if (folder == intrinsics) {
      folders = &platform.c_folders;
    } else if (folder.filename() != "include-fixed") {
      folders->push_back(folder);
    }
  }
  return platform;
}

}  // namespace

Command compiler_for(const Command& flags) {
  if (const auto named = std::find_if(flags.rbegin(), flags.rend(), names_compiler); named != flags.rend())
    return {named->substr(kCompilerFlag.size())};
  if (Command named = compiler_from_environment(); !named.empty()) return named;
  return {fs::exists(ADTOOL_BUILT_BY) ? ADTOOL_BUILT_BY : "c++"};
}

Command without_compiler(Command flags) {
  std::erase_if(flags, names_compiler);
  return flags;
}

const std::optional<Platform>& platform_for(const Command& flags) {
  static std::map<Command, std::optional<Platform>> answers;
  Command compiler = compiler_for(flags);
  llvm::append_range(compiler, flags_that_choose_platform(flags));
  const auto [answer, is_new] = answers.try_emplace(compiler);
  if (!is_new) return answer->second;
  answer->second = ask(compiler);
  if (!answer->second && llvm::any_of(flags, names_compiler)) {
    llvm::WithColor::warning(llvm::errs(), "adtool")
        << "'" << llvm::join(compiler, " ")
        << "' does not tell where its headers are, so Clang looks for a standard library itself\n";
  }
  return answer->second;
}

}  // namespace adtool::host
