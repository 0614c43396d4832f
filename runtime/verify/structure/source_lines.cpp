#include "source_lines.h"

#include <dlfcn.h>
#include <execinfo.h>
#include <link.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <map>
#include <sstream>

namespace ad::detail::verify::structure {
namespace {

std::string output_of(std::vector<std::string> command) {
  std::vector<char*> words;
  words.reserve(command.size() + 1);
  for (std::string& word : command) words.push_back(word.data());
  words.push_back(nullptr);
  std::array<int, 2> ends{};
  if (pipe(ends.data()) != 0) return "";
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
  pid_t child = 0;
  const bool has_started = posix_spawnp(&child, words[0], &actions, nullptr, words.data(), environ) == 0;
  posix_spawn_file_actions_destroy(&actions);
  close(ends[1]);
  std::string text;
  std::array<char, 4096> buffer{};
  for (ssize_t count = 0; (count = read(ends[0], buffer.data(), buffer.size())) > 0;)
    text.append(buffer.data(), count);
  close(ends[0]);
  if (has_started) waitpid(child, nullptr, 0);
  return text;
}

// Where the call instruction is in the executable's file. Nothing for an address in a shared library.
std::optional<std::uintptr_t> place_of_call(void* address) {
  Dl_info info;
  link_map* module = nullptr;
  if (dladdr1(address, &info, reinterpret_cast<void**>(&module), RTLD_DL_LINKMAP) == 0 ||
      module->l_name[0] != 0) {
    return std::nullopt;
  }
  return reinterpret_cast<std::uintptr_t>(address) - 1 - module->l_addr;
}

bool is_library_code(const std::string& function, const std::string& file) {
  const std::size_t name = function.find_first_not_of("_ZNK");
  const auto has = [&](const char* text) { return file.find(text) != std::string::npos; };
  return (function.starts_with("_Z") && function.compare(name, 3, "2ad") == 0) || has("/include/ad/") ||
         has("/include/c++/") || file.ends_with("adtool_check.cpp");
}

}  // namespace

Stack current_stack() {
  std::array<void*, 64> addresses{};
  Stack stack;
  stack.assign(addresses.begin(), addresses.begin() + backtrace(addresses.data(), addresses.size()));
  return stack;
}

std::vector<SourceLine> source_lines(const Stack& stack) {
  return source_lines(std::vector<Stack>(1, stack))[0];
}

std::vector<std::vector<SourceLine>> source_lines(const std::vector<Stack>& stacks) {
  static std::map<void*, std::vector<SourceLine>> known;
  std::vector<std::string> command{"addr2line", "--addresses", "--functions",
                                   "--inlines", "--exe",       "/proc/" + std::to_string(getpid()) + "/exe"};
  std::vector<void*> asked;
  for (const Stack& stack : stacks) {
    for (void* address : stack) {
      const std::optional<std::uintptr_t> place =
          known.try_emplace(address).second ? place_of_call(address) : std::nullopt;
      if (!place) continue;
      asked.push_back(address);
      command.push_back((std::ostringstream() << std::hex << *place).str());
    }
  }

  // Each address is followed by a function and a place, and by more of them where calls are inlined.
  std::istringstream answer(asked.empty() ? "" : output_of(std::move(command)));
  std::size_t answered = 0;
  for (std::string function, place; std::getline(answer, function);) {
    if (function.starts_with("0x")) {
      ++answered;
    } else if (std::getline(answer, place) && answered > 0 && answered <= asked.size()) {
      const std::size_t colon = std::min(place.rfind(':'), place.size() - 1);
      const SourceLine line{std::filesystem::path(place.substr(0, colon)).lexically_normal(),
                            static_cast<int>(std::strtol(place.c_str() + colon + 1, nullptr, 10))};
      if (line.line > 0 && !is_library_code(function, line.file)) known[asked[answered - 1]].push_back(line);
    }
  }

  std::vector<std::vector<SourceLine>> lines(stacks.size());
  for (std::size_t i = 0; i < stacks.size(); ++i) {
    for (void* address : stacks[i])
      lines[i].insert(lines[i].end(), known[address].begin(), known[address].end());
  }
  return lines;
}

}  // namespace ad::detail::verify::structure
