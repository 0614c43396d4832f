#include "emit/line_directives.h"

#include <clang/Basic/LangOptions.h>
#include <clang/Format/Format.h>
#include <clang/Lex/Lexer.h>
#include <llvm/Support/raw_ostream.h>

#include <algorithm>

#include "adtool/ir/text.h"

namespace adtool::emit {
namespace {

// A line before which a directive may stand.
struct CodeLine {
  std::size_t begin = 0;
  ir::SourceLocation where = 0;
};

ir::SourceLocation source_of(const std::vector<Span>& spans, std::size_t token) {
  const auto after = std::ranges::upper_bound(spans, token, {}, &Span::begin);
  return after == spans.begin() ? 0 : std::prev(after)->where;
}

// The lexer keeps directives out of literals, comments and continued lines. They are also undefined among a
// macro's arguments, and `assert` is the one such macro that the printer writes.
std::vector<CodeLine> code_lines(const Unmarked& formatted) {
  const std::string& code = formatted.code;
  const clang::LangOptions language = clang::format::getFormattingLangOpts();
  clang::Lexer lexer(clang::SourceLocation(), language, code.data(), code.data(), code.data() + code.size());
  std::vector<CodeLine> lines;
  bool in_macro = false;
  int depth = 0;
  clang::Token token;
  for (lexer.LexFromRawLexer(token); token.isNot(clang::tok::eof); lexer.LexFromRawLexer(token)) {
    const std::size_t at = lexer.getBufferLocation() - code.data() - token.getLength();
    const std::size_t begin = at == 0 ? 0 : code.rfind('\n', at - 1) + 1;
    if (token.isAtStartOfLine() && !in_macro && code.find_first_not_of(" \t", begin) == at) {
      lines.push_back({begin, source_of(formatted.spans, at)});
    } else if (!lines.empty() && lines.back().begin == begin && token.isNot(clang::tok::r_brace)) {
      // A line such as `for (...) sum += x;` counts as its last statement, where the arithmetic is.
      lines.back().where = source_of(formatted.spans, at);
    }
    if (in_macro) {
      depth += token.is(clang::tok::l_paren) ? 1 : token.is(clang::tok::r_paren) ? -1 : 0;
      in_macro = depth > 0;
    } else {
      in_macro = token.is(clang::tok::raw_identifier) && token.getRawIdentifier() == "assert";
    }
  }
  return lines;
}

struct Place {
  std::string file;
  std::size_t line = 0;
};

Place place_in_model(const ir::Module& module, ir::SourceLocation where) {
  const std::string text = where == 0 ? "" : module.locate(where);
  const std::size_t colon = text.rfind(':');
  if (colon == std::string::npos) return {};
  return {text.substr(0, colon), std::stoul(text.substr(colon + 1))};
}

std::string literal(const std::string& text) {
  std::string escaped;
  llvm::raw_string_ostream(escaped).write_escaped(text);
  // Two question marks may begin a trigraph.
  for (std::size_t at = 0; (at = escaped.find("??", at)) != std::string::npos;) escaped.insert(++at, "\\");
  return '"' + escaped + '"';
}

}  // namespace

std::string with_line_directives(const Unmarked& formatted, const std::filesystem::path& path,
                                 const ir::Module& module) {
  const std::string& code = formatted.code;
  const char* line_end = code.ends_with("\r\n") ? "\r\n" : "\n";
  std::string text;
  std::size_t copied = 0;
  Place actual{path.string(), 1};
  Place presumed = actual;
  for (const CodeLine& line : code_lines(formatted)) {
    const std::string_view passed = std::string_view(code).substr(copied, line.begin - copied);
    text += passed;
    copied = line.begin;
    actual.line += std::ranges::count(passed, '\n');
    presumed.line += std::ranges::count(passed, '\n');

    Place wanted = place_in_model(module, line.where);
    const bool is_own = wanted.line == 0;
    if (is_own) wanted = actual;
    if (wanted.file == presumed.file && wanted.line == presumed.line) continue;
    ++actual.line;
    if (is_own) wanted = actual;
    text += ir::concat("#line ", std::to_string(wanted.line),
                       wanted.file == presumed.file ? "" : ' ' + literal(wanted.file), line_end);
    presumed = wanted;
  }
  return text.append(code, copied);
}

}  // namespace adtool::emit
