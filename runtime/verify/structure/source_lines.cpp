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
  std::vector<std::string> command{"addr2line", "--functions", "--inlines", "--exe",
                                   "/proc/" + std::to_string(getpid()) + "/exe"};
  const std::size_t without_addresses = command.size();
  for (void* address : stack) {
    const std::optional<std::uintptr_t> place = place_of_call(address);
    if (place) command.push_back((std::ostringstream() << std::hex << *place).str());
  }
  if (command.size() == without_addresses) return {};

  std::vector<SourceLine> lines;
  std::istringstream answer(output_of(std::move(command)));
  for (std::string function, place; std::getline(answer, function) && std::getline(answer, place);) {
    const std::size_t colon = place.rfind(':');
    if (colon == std::string::npos) continue;
    const SourceLine line{std::filesystem::path(place.substr(0, colon)).lexically_normal(),
                          static_cast<int>(std::strtol(place.c_str() + colon + 1, nullptr, 10))};
    if (line.line > 0 && !is_library_code(function, line.file)) lines.push_back(line);
  }
  return lines;
}

}  // namespace ad::detail::verify::structure
