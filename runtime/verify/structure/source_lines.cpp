#include "source_lines.h"

#include <map>

#include "ad/detail/call_stack.h"

namespace ad::detail::verify::structure {

Stack current_stack() {
  return current_call_stack();
}

std::vector<SourceLine> source_lines(const Stack& stack) {
  return source_lines(std::vector<Stack>(1, stack))[0];
}

std::vector<std::vector<SourceLine>> source_lines(const std::vector<Stack>& stacks) {
  static std::map<void*, std::vector<SourceLine>> known;
  CallStack unknown;
  for (const Stack& stack : stacks) {
    for (void* address : stack) {
      if (known.try_emplace(address).second) unknown.push_back(address);
    }
  }
  for (const auto& [address, frames] : frames_at(unknown)) {
    for (const Frame& frame : frames) {
      if (frame.line > 0 && !frame.file.ends_with("adtool_check.cpp"))
        known[address].push_back({frame.file, frame.line});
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
