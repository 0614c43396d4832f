// Finds the functions and lines of the user's code behind a call, from its return addresses.
#pragma once

#include <dlfcn.h>
#include <execinfo.h>
#include <link.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstdlib>
#include <filesystem>
#include <map>
#include <sstream>
#include <string>
#include <vector>

namespace ad::detail {

using CallStack = std::vector<void*>;

struct Frame {
  std::string function;  // mangled
  std::string file;
  int line = 0;  // 0 where the code has no line table
};

inline CallStack current_call_stack() {
  std::array<void*, 64> addresses{};
  CallStack stack;
  stack.assign(addresses.begin(), addresses.begin() + backtrace(addresses.data(), addresses.size()));
  return stack;
}

namespace call_stack {

inline std::string output_of(std::vector<std::string> command) {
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

// The executable or the shared library that holds the address. Null for the system's libraries.
inline const link_map* module_of(void* address) {
  Dl_info info;
  link_map* module = nullptr;
  if (dladdr1(address, &info, reinterpret_cast<void**>(&module), RTLD_DL_LINKMAP) == 0) return nullptr;
  const std::string path = module->l_name;
  return path.starts_with("/lib") || path.starts_with("/usr/lib") ? nullptr : module;
}

inline bool is_library_code(const Frame& frame) {
  const std::string& function = frame.function;
  const std::size_t name = std::min(function.find_first_not_of("_ZNK"), function.size());
  const auto is_in = [&](const std::string& space) {
    return function.starts_with("_Z") && function.compare(name, space.size(), space) == 0;
  };
  const auto has = [&](const char* text) { return frame.file.find(text) != std::string::npos; };
  return is_in("2ad") || is_in("St") || has("/include/ad/") || has("/include/c++/") || function == "_start";
}

inline void look_up(const link_map& module, const CallStack& addresses,
                    std::map<void*, std::vector<Frame>>& frames) {
  const std::string file =
      module.l_name[0] != 0 ? module.l_name : "/proc/" + std::to_string(getpid()) + "/exe";
  std::vector<std::string> command{"addr2line", "--addresses", "--functions", "--inlines", "--exe", file};
  for (void* address : addresses) {
    const std::uintptr_t call = reinterpret_cast<std::uintptr_t>(address) - 1 - module.l_addr;
    command.push_back((std::ostringstream() << std::hex << call).str());
  }

  // Each address is followed by a function and a place, and by more of them where calls are inlined.
  std::istringstream answer(output_of(std::move(command)));
  std::size_t answered = 0;
  for (std::string function, place; std::getline(answer, function);) {
    if (function.starts_with("0x")) {
      ++answered;
    } else if (std::getline(answer, place) && answered > 0 && answered <= addresses.size()) {
      const std::size_t colon = std::min(place.rfind(':'), place.size() - 1);
      const Frame frame{function, std::filesystem::path(place.substr(0, colon)).lexically_normal(),
                        static_cast<int>(std::strtol(place.c_str() + colon + 1, nullptr, 10))};
      if (function != "??" && !is_library_code(frame)) frames[addresses[answered - 1]].push_back(frame);
    }
  }
}

}  // namespace call_stack

// For each address, the innermost first, without those of the runtime and the standard library. There are
// none if the machine has no addr2line.
inline std::map<void*, std::vector<Frame>> frames_at(const CallStack& addresses) {
  std::map<void*, std::vector<Frame>> frames;
  std::map<const link_map*, CallStack> by_module;
  for (void* address : addresses) {
    const link_map* module = frames.try_emplace(address).second ? call_stack::module_of(address) : nullptr;
    if (module != nullptr) by_module[module].push_back(address);
  }
  for (const auto& [module, inside] : by_module) call_stack::look_up(*module, inside, frames);
  return frames;
}

}  // namespace ad::detail
