// Words the report of a NaN, with the statement that each caller has reached.
#pragma once

#include <cxxabi.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <memory>
#include <string>
#include <vector>

#include "ad/detail/call_stack.h"

namespace ad::detail {
namespace nan_report {

// Without its parameters.
inline std::string function_name(const Frame& frame) {
  const std::unique_ptr<char, void (*)(void*)> demangled(
      frame.function.starts_with("_Z")
          ? abi::__cxa_demangle(frame.function.c_str(), nullptr, nullptr, nullptr)
          : nullptr,
      std::free);
  std::string name = demangled ? demangled.get() : frame.function;
  const std::string unnamed = "(anonymous namespace)::";
  for (std::size_t at = 0; (at = name.find(unnamed)) != std::string::npos;) name.erase(at, unnamed.size());
  return name.substr(0, name.find('('));
}

inline std::vector<std::string> trimmed_lines(const std::string& file) {
  std::vector<std::string> lines;
  std::ifstream stream(file);
  for (std::string line; std::getline(stream, line);) {
    line.erase(line.find_last_not_of(" \t\r") + 1);
    lines.push_back(line.erase(0, line.find_first_not_of(" \t")));
  }
  return lines;
}

inline bool is_comment(const std::string& line) {
  return line.starts_with("//");
}

// Whether the statement on this line, if there is one, goes on to the next.
inline bool is_continued(const std::string& line) {
  const std::string code = line.substr(0, line.find("//"));
  const std::size_t last = code.find_last_not_of(' ');
  return last != std::string::npos && !code.starts_with('#') && code.find_first_of(";{}", last) != last;
}

// In a backward pass, the comment above a run of statements is the model's statement that they reverse.
inline std::string comment_above(const std::vector<std::string>& lines, std::size_t at) {
  const auto leaves_run = [](const std::string& line) { return line.empty() || line.starts_with('}'); };
  while (at > 0 && !is_comment(lines[at - 1]) && !leaves_run(lines[at - 1])) --at;
  std::string text;
  for (; at > 0 && is_comment(lines[at - 1]); --at) text.insert(0, "    " + lines[at - 1] + '\n');
  return text;
}

// Empty if the file cannot be read.
inline std::string statement_at(const Frame& frame, bool with_comment) {
  constexpr std::size_t kMostLines = 4;  // on each side
  const std::vector<std::string> lines = trimmed_lines(frame.file);
  const auto at = static_cast<std::size_t>(frame.line) - 1;
  if (at >= lines.size()) return "";
  std::size_t first = at;
  std::size_t last = at;
  while (first > 0 && at - first < kMostLines && is_continued(lines[first - 1])) --first;
  while (last + 1 < lines.size() && last - at < kMostLines && is_continued(lines[last])) ++last;
  std::string text = with_comment ? comment_above(lines, first) : "";
  for (std::size_t i = first; i <= last; ++i) text += (i == first ? "    " : "        ") + lines[i] + '\n';
  return text;
}

inline std::string describe(const Frame& frame) {
  const std::string text = "  in " + function_name(frame);
  if (frame.line == 0) return text + '\n';
  return text + " at " + frame.file + ':' + std::to_string(frame.line) + '\n' +
         statement_at(frame, frame.file.find(".ad.") != std::string::npos);
}

}  // namespace nan_report

inline void report_nan(const std::string& cause, const CallStack& stack) {
  std::string text = "ad: NaN " + cause + '\n';
  std::map<void*, std::vector<Frame>> frames = frames_at(stack);
  std::vector<Frame> callers;
  for (void* address : stack) callers.insert(callers.end(), frames[address].begin(), frames[address].end());
  for (const Frame& caller : callers) text += nan_report::describe(caller);
  if (callers.empty() || callers[0].line == 0)
    text += "note: to see the statement, compile with -g and have binutils' addr2line on the path\n";
  std::fflush(stdout);
  std::fputs(text.c_str(), stderr);
}

}  // namespace ad::detail
