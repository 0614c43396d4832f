#include "adtool/merge/source.h"

#include <algorithm>

#include "merge/brackets.h"
#include "merge/declared_names.h"

namespace adtool::merge {
namespace {

using Kind = Declaration::Kind;

constexpr std::size_t kMostScopes = 256;

[[noreturn]] void refuse(const std::string& file, const Token& token, const std::string& cause) {
  throw Unbalanced(file + ':' + std::to_string(token.line) + ": " + cause);
}

// So that the rest of this file can count brackets without looking at their kinds.
void check_brackets(Tokens tokens, const std::string& file) {
  const std::string advice = " has no partner. Brackets have to pair up in each branch of an #if too";
  std::vector<const Token*> open;
  for (const Token& token : tokens) {
    if (opens(token)) open.push_back(&token);
    if (!closes(token)) continue;
    if (open.empty() || !open.back()->is(token.is(")") ? "(" : token.is("]") ? "[" : "{"))
      refuse(file, token, "this '" + token.form + '\'' + advice);
    open.pop_back();
  }
  if (!open.empty()) refuse(file, *open.back(), "this '" + open.back()->form + '\'' + advice);
}

// The number of tokens up to and with the `{`, or 0 if no scope starts here.
std::size_t size_of_opening(Tokens rest) {
  if (rest.size() > 2 && rest[0].is("extern") && rest[1].kind == Token::Kind::kLiteral && rest[2].is("{"))
    return 3;
  if (!rest[rest.size() > 1 && rest[0].is("inline") ? 1 : 0].is("namespace")) return 0;
  const auto end = std::ranges::find_if(rest, [](const Token& each) { return each.is("{") || each.is(";"); });
  return end != rest.end() && end->is("{") ? end - rest.begin() + 1 : 0;
}

std::string name_of_scope(Tokens opening) {
  std::string name;
  for (const Token& token : opening.subspan(1, opening[0].is("namespace") ? opening.size() - 2 : 0)) {
    if (!token.is_comment()) name += token.form;
  }
  return name;
}

std::size_t size_of_declaration(Tokens rest) {
  int depth = 0;
  bool has_parentheses = false;
  for (std::size_t i = 0; i < rest.size(); ++i) {
    depth += opens(rest[i]) ? 1 : closes(rest[i]) ? -1 : 0;
    if (depth < 0) return i;
    if (depth > 0) continue;
    has_parentheses = has_parentheses || rest[i].is(")");
    if (rest[i].is(";")) return i + 1;
    if (!rest[i].is("}") || !has_parentheses) continue;
    // A lambda, or a constructor's initialiser, is followed by punctuation.
    const bool goes_on =
        i + 1 < rest.size() &&
        std::ranges::any_of(std::string_view(";,{(."), [&](char mark) { return rest[i + 1].is({&mark, 1}); });
    if (!goes_on) return i + 1;
  }
  return rest.size();
}

Declaration first_declaration(Tokens rest) {
  if (rest[0].is_comment()) {
    std::size_t size = 1;
    while (rest[0].starts_line && size < rest.size() && rest[size].is_comment() &&
           rest[size].line <= rest[size - 1].line + 1)
      ++size;
    return {Kind::kComment, rest.first(size), size, {}, {}};
  }
  if (rest[0].kind == Token::Kind::kDirective)
    return {Kind::kDirective, rest.first(1), 1, names_defined_by(rest[0]), {}};
  const std::size_t size = size_of_declaration(rest);
  Declaration declaration{Kind::kOther, rest.first(size), size, {}, {}};
  find_declared_names(declaration);
  return declaration;
}

}  // namespace

std::string Declaration::scope_name() const {
  std::string name;
  for (const Scope* scope : scopes) {
    if (!scope->name.empty()) name += (name.empty() ? "" : "::") + scope->name;
  }
  return name;
}

bool Declaration::is_include() const {
  return kind == Kind::kDirective && tokens[0].form.starts_with("# include ");
}

Source::Source(std::string_view text, const std::string& name)
    : text_(plain(text)), tokens_(tokenize(text_)) {
  check_brackets(tokens_, name);
  // Declarations point to their scopes, which therefore must not move.
  scopes_.reserve(std::ranges::count_if(tokens_, [](const Token& token) { return token.is("{"); }));
  std::vector<Scope*> open;
  for (Tokens rest = tokens_; !rest.empty();) {
    std::size_t size = size_of_opening(rest);
    if (size > 0) {
      if (open.size() == kMostScopes)
        refuse(name, rest[0], "namespaces nest more than " + std::to_string(kMostScopes) + " deep");
      open.push_back(&scopes_.emplace_back(Scope{rest.first(size), {}, name_of_scope(rest.first(size))}));
    } else if (rest[0].is("}")) {
      if (&open.back()->opening.back() + 1 == rest.data())
        declarations_.push_back({Kind::kOther, {}, 0, {}, {open.begin(), open.end()}});
      size = rest.size() > 1 && rest[1].is_comment() && !rest[1].starts_line ? 2 : 1;
      open.back()->closing = rest.first(size);
      open.pop_back();
    } else {
      declarations_.push_back(first_declaration(rest));
      declarations_.back().scopes.assign(open.begin(), open.end());
      size = declarations_.back().tokens.size();
    }
    rest = rest.subspan(size);
  }
}

}  // namespace adtool::merge
