#include "frontend/nesting.h"

#include <clang/Lex/Preprocessor.h>

#include <array>

#include "adtool/frontend/parse.h"
#include "frontend/marks.h"

namespace adtool::frontend {

using namespace clang;

namespace {

// An eighth of what the driver gives, since a later pass may have larger frames.
constexpr std::uintptr_t kStackBudget = std::uintptr_t{250} << 20;
// The parser reads a run of operators in a loop, and then its checks recurse over it.
constexpr int kLongestRun = 64 * kMaxNesting;

thread_local std::uintptr_t stack_start = 0;
thread_local std::array<int, 2> levels{};

std::uintptr_t stack_position() {
  return reinterpret_cast<std::uintptr_t>(__builtin_frame_address(0));
}

bool is_stack_spent() {
  return stack_position() + kStackBudget < stack_start;
}

}  // namespace

Level::Level(Of kind, SourceLocation where) : kind_(kind) {
  int& level = levels.at(static_cast<std::size_t>(kind));
  const ir::SourceLocation place = encode(where);
  if (kind == Of::kTypes && level == kMaxTypeNesting) {
    throw TooDeep{{place,
                   "types nested deeper than " + std::to_string(kMaxTypeNesting) + " levels",
                   {{place, "keep the data in an array or a vector"}}}};
  }
  if (kind == Of::kCalls && (level == kMaxCallNesting || is_stack_spent())) {
    throw TooDeep{{place,
                   "calls nested deeper than " + std::to_string(level) + " levels",
                   {{place, "use a loop, or one function that calls itself"}}}};
  }
  ++level;
}

Level::~Level() {
  --levels.at(static_cast<std::size_t>(kind_));
}

void limit_depth(int depth, const Stmt* source) {
  if (depth <= kMaxNesting) return;
  const ir::SourceLocation place = encode(source->getBeginLoc());
  throw TooDeep{{place,
                 "code nested deeper than " + std::to_string(kMaxNesting) + " levels",
                 {{place, "split it into statements or functions"}}}};
}

void limit_parser(Preprocessor& preprocessor) {
  stack_start = stack_position();
  DiagnosticsEngine& diagnostics = preprocessor.getDiagnostics();
  preprocessor.setTokenWatcher([&diagnostics, run = 0, has_stopped = false](const Token& token) mutable {
    run = token.isOneOf(tok::semi, tok::comma, tok::l_brace, tok::r_brace) ? 0 : run + 1;
    if (!has_stopped && (run > kLongestRun || is_stack_spent())) {
      has_stopped = true;
      diagnostics.Report(
          token.getLocation(),
          diagnostics.getCustomDiagID(DiagnosticsEngine::Fatal,
                                      "code nested deeper than %0 levels; split it into functions"))
          << kMaxNesting;
    }
    // The end of the file is how the parser cuts itself off, too.
    if (has_stopped && !token.isAnnotation()) const_cast<Token&>(token).setKind(tok::eof);
  });
}

}  // namespace adtool::frontend
