// C++ text as tokens and top-level declarations.
//
// An edited file need not compile against the model that it is to be merged with, so there is no AST to be
// had: Clang's lexer gives the tokens, and brackets decide the rest.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace adtool::merge {

struct Token {
  enum class Kind : std::uint8_t { kWord, kLiteral, kMark, kComment, kDirective };

  Kind kind;
  std::string_view text;  // with the white space before it
  std::string form;       // what no formatter changes
  unsigned line;
  bool starts_line;

  [[nodiscard]] bool is(std::string_view code) const { return kind != Kind::kComment && form == code; }
  [[nodiscard]] bool is_comment() const { return kind == Kind::kComment; }
};

using Tokens = std::span<const Token>;

// The text has LF for its line breaks, and must outlive the tokens. A directive is one token.
std::vector<Token> tokenize(const std::string& text);

std::string_view text_of(Tokens tokens);
// Equal where only the layout differs. The second leaves out the comments too.
std::string form_of(Tokens tokens);
std::string code_of(Tokens tokens);

// A namespace, or a block of `extern "C"`.
struct Scope {
  Tokens opening, closing;
  std::string name;  // empty if it has none, or is inline
};

struct Declaration {
  enum class Kind : std::uint8_t { kComment, kDirective, kFunction, kOther };

  Kind kind;
  Tokens tokens;                     // none for what stands in an empty scope
  std::size_t body;                  // the position of its `{`, or else the number of its tokens
  std::vector<std::string> names;    // that it declares, without qualifiers
  std::vector<const Scope*> scopes;  // the outermost first

  [[nodiscard]] std::string name() const { return names.empty() ? "" : names.front(); }
  [[nodiscard]] std::string scope_name() const;  // `a::b`
  [[nodiscard]] bool is_include() const;
  [[nodiscard]] bool is_code() const { return kind != Kind::kComment && !tokens.empty(); }
};

struct Unbalanced : std::runtime_error {
  using std::runtime_error::runtime_error;
};

class Source {
 public:
  // `name` is for errors. Throws Unbalanced if the brackets do not pair up, with every `#if` taken.
  Source(std::string_view text, const std::string& name);
  Source(const Source&) = delete;
  Source& operator=(const Source&) = delete;

  [[nodiscard]] const std::string& text() const { return text_; }
  [[nodiscard]] Tokens tokens() const { return tokens_; }
  [[nodiscard]] const std::vector<Declaration>& declarations() const { return declarations_; }

 private:
  std::string text_;
  std::vector<Token> tokens_;
  std::vector<Scope> scopes_;
  std::vector<Declaration> declarations_;
};

// Without a byte order mark, and with LF for CRLF.
std::string plain(std::string_view text);
// Gives text the mark and the CRLF that `original` has, if it has them.
std::string saved_like(std::string_view original, const std::string& text);

}  // namespace adtool::merge
