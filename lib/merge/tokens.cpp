#include <clang/Basic/LangOptions.h>
#include <clang/Lex/Lexer.h>
#include <llvm/ADT/StringExtras.h>

#include <algorithm>

#include "adtool/merge/source.h"

namespace adtool::merge {
namespace {

using Kind = Token::Kind;

constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

std::string replaced(std::string_view text, std::string_view old, std::string_view fresh) {
  std::string result;
  for (std::size_t at = text.find(old); at != std::string_view::npos; at = text.find(old)) {
    result.append(text.substr(0, at)).append(fresh);
    text.remove_prefix(at + old.size());
  }
  return result.append(text);
}

// A formatter may break a comment between any two words, and start the new line with a star.
std::string words_of(llvm::StringRef comment) {
  const bool is_block = comment.starts_with("/*");
  comment = comment.drop_front(2);
  if (is_block) comment.consume_back("*/");
  llvm::SmallVector<llvm::StringRef> words;
  llvm::SplitString(comment.ltrim("/!"), words);
  if (is_block) llvm::erase(words, "*");
  return llvm::join(words, " ");
}

std::vector<Token> lex(const std::string& text) {
  clang::LangOptions language;
  language.CPlusPlus = language.CPlusPlus11 = language.CPlusPlus14 = true;
  language.CPlusPlus17 = language.CPlusPlus20 = true;
  language.LineComment = language.RawStringLiterals = true;
  clang::Lexer lexer({}, language, text.data(), text.data(), text.data() + text.size());
  lexer.SetCommentRetentionState(true);

  std::vector<Token> tokens;
  const char* previous = text.data();
  unsigned line = 1;
  clang::Token token;
  for (lexer.LexFromRawLexer(token); token.isNot(clang::tok::eof); lexer.LexFromRawLexer(token)) {
    const char* end = lexer.getBufferLocation();
    const std::string_view spelling(end - token.getLength(), end);
    const std::string_view space(previous, end - token.getLength());
    line += std::ranges::count(space, '\n');
    Token next{Kind::kMark,
               {previous, end},
               replaced(spelling, "\\\n", ""),
               line,
               tokens.empty() || replaced(space, "\\\n", "").find('\n') != std::string::npos};
    if (token.is(clang::tok::comment)) {
      next.kind = Kind::kComment;
      next.form = words_of(next.form);
    } else if (token.is(clang::tok::raw_identifier)) {
      next.kind = Kind::kWord;
    } else if (token.isLiteral()) {
      next.kind = Kind::kLiteral;
    } else if (token.is(clang::tok::greatergreater)) {
      // Some styles close two templates with `> >`.
      next.form = ">";
      next.text.remove_suffix(1);
      tokens.push_back(next);
      next.text = {end - 1, end};
      next.starts_line = false;
    }
    tokens.push_back(std::move(next));
    line += std::ranges::count(spelling, '\n');
    previous = end;
  }
  return tokens;
}

bool is_plain_string(const Token& token) {
  return token.kind == Kind::kLiteral && token.form.starts_with('"') && token.form.ends_with('"');
}

// Takes the tokens of the directive that starts `rest`, but not a comment at its end.
Token take_directive(Tokens& rest) {
  std::size_t size = 1;
  while (size < rest.size() && !rest[size].starts_line) ++size;
  while (rest[size - 1].is_comment()) --size;
  const Tokens tokens = rest.first(size);
  rest = rest.subspan(size);
  // `#define F (x)` is not `#define F(x)`.
  const bool has_parameters = size > 3 && tokens[1].is("define") && tokens[3].text == "(";
  return {Kind::kDirective, text_of(tokens), code_of(tokens) + (has_parameters ? "()" : ""), tokens[0].line,
          true};
}

}  // namespace

std::vector<Token> tokenize(const std::string& text) {
  const std::vector<Token> lexed = lex(text);
  std::vector<Token> tokens;
  for (Tokens rest = lexed; !rest.empty();) {
    const Token& next = rest.front();
    if (next.is("#") && next.starts_line) {
      tokens.push_back(take_directive(rest));
      continue;
    }
    if (!tokens.empty() && is_plain_string(tokens.back()) && is_plain_string(next)) {
      Token& start = tokens.back();
      start.text = {start.text.data(), start.text.size() + next.text.size()};
      start.form.replace(start.form.size() - 1, 1, next.form, 1);
    } else {
      tokens.push_back(next);
    }
    rest = rest.subspan(1);
  }
  return tokens;
}

std::string_view text_of(Tokens tokens) {
  if (tokens.empty()) return {};
  const char* begin = tokens.front().text.data();
  return {begin, tokens.back().text.data() + tokens.back().text.size()};
}

std::string form_of(Tokens tokens) {
  std::string form;
  bool in_comment = false;
  for (const Token& token : tokens) {
    if (token.is_comment() != in_comment) form += in_comment ? "*/ " : "/* ";
    in_comment = token.is_comment();
    if (!token.form.empty()) form.append(token.form) += ' ';
  }
  return form;
}

std::string code_of(Tokens tokens) {
  std::string code;
  for (const Token& token : tokens) {
    if (!token.is_comment()) code.append(token.form) += ' ';
  }
  return code;
}

std::string plain(std::string_view text) {
  if (text.starts_with(kByteOrderMark)) text.remove_prefix(kByteOrderMark.size());
  return replaced(text, "\r\n", "\n");
}

std::string saved_like(std::string_view original, const std::string& text) {
  const std::size_t end = original.find('\n');
  const bool has_returns = end != std::string_view::npos && original.substr(0, end).ends_with('\r');
  return std::string(original.starts_with(kByteOrderMark) ? kByteOrderMark : "") +
         (has_returns ? replaced(plain(text), "\n", "\r\n") : text);
}

}  // namespace adtool::merge
