#include "merge/writer.h"

#include <llvm/ADT/StringExtras.h>

#include "adtool/merge/merge.h"

namespace adtool::merge {
namespace {

Passage marker(const char* line) {
  Passage passage;
  passage.text = line;
  passage.needs_line_start = passage.ends_in_marker = true;
  return passage;
}

bool is_marker(llvm::StringRef line, char mark) {
  constexpr std::size_t kSize = 7;
  return line.consume_front(std::string(kSize, mark)) && (line.empty() || line.front() == ' ');
}

}  // namespace

Passage::Passage(Tokens tokens) : text(text_of(tokens)) {
  if (tokens.empty()) return;
  needs_line_start = tokens.front().starts_line;
  const Token& last = tokens.back();
  needs_line_end =
      last.kind == Token::Kind::kDirective || llvm::StringRef(last.text).ltrim().starts_with("//");
  is_remark = !needs_line_start && llvm::StringRef(text).ltrim().starts_with("//");
}

Passage& Passage::operator+=(const Passage& next) {
  if (next.text.empty()) return *this;
  if (text.empty()) return *this = next;
  const bool breaks = llvm::StringRef(next.text).ltrim(" \t").starts_with("\n");
  if (!breaks && (next.needs_line_start || ends_in_marker || (needs_line_end && !next.is_remark)))
    text += '\n';
  text += next.text;
  needs_line_end = next.needs_line_end;
  ends_in_marker = next.ends_in_marker;
  return *this;
}

Passage conflict(const Passage& yours, const Passage& generated) {
  Passage passage = marker("<<<<<<< yours");
  passage += yours;
  passage += marker("=======");
  passage += generated;
  return passage += marker(">>>>>>> generated");
}

void FileWriter::add(const Passage& passage, const std::vector<const Scope*>& scopes, bool is_yours) {
  std::size_t shared = 0;
  for (; shared < open_.size() && shared < scopes.size(); ++shared) {
    Open& open = open_[shared];
    if (open.scope == scopes[shared]) continue;
    if ((open.is_yours && is_yours) || code_of(open.scope->opening) != code_of(scopes[shared]->opening))
      break;
    if (is_yours) open = {scopes[shared], true};
  }
  for (; open_.size() > shared; open_.pop_back()) text_ += Passage(open_.back().scope->closing);
  for (; shared < scopes.size(); ++shared) {
    text_ += Passage(scopes[shared]->opening);
    open_.push_back({scopes[shared], is_yours});
  }
  text_ += passage;
}

std::string FileWriter::finish() && {
  add({}, {}, false);
  return llvm::StringRef(text_.text).ltrim('\n').str() + '\n';
}

std::string rewrite(const Source& source,
                    const std::function<std::optional<std::string>(const Declaration&)>& text_for) {
  FileWriter writer;
  for (const Declaration& declaration : source.declarations()) {
    std::optional<std::string> text = text_for(declaration);
    if (!text) continue;
    Passage passage(declaration.tokens);
    passage.text = std::move(*text);
    writer.add(passage, declaration.scopes, false);
  }
  return std::move(writer).finish();
}

Conflicts find_conflicts(std::string_view text) {
  Conflicts conflicts;
  enum { kOutside, kYours, kOther } side = kOutside;
  unsigned number = 0;
  const std::string lines = plain(text);
  for (const llvm::StringRef line : llvm::split(lines, '\n')) {
    ++number;
    if (is_marker(line, '<')) {
      conflicts.lines.push_back(number);
      side = kYours;
    } else if (side != kOutside && (is_marker(line, '=') || is_marker(line, '|'))) {
      side = kOther;
    } else if (is_marker(line, '>')) {
      if (side == kOutside) conflicts.lines.push_back(number);
      side = kOutside;
    } else if (side != kOther) {
      conflicts.your_side += line;
    }
    conflicts.your_side += '\n';
  }
  return conflicts;
}

}  // namespace adtool::merge
