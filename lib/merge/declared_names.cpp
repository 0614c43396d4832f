#include "merge/declared_names.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/StringRef.h>

#include <initializer_list>

#include "merge/brackets.h"

namespace adtool::merge {
namespace {

using Outline = std::vector<const Token*>;

bool is_one_of(const Token* token, std::initializer_list<std::string_view> forms) {
  return llvm::is_contained(forms, token->form);
}

bool is_name(const Token* token) {
  return token->kind == Token::Kind::kWord &&
         !is_one_of(token, {"alignas", "decltype", "noexcept", "requires", "static_assert", "__attribute__",
                            "__launch_bounds__", "final", "const", "void", "enum", "struct", "union"});
}

// The code outside all brackets, where an opening bracket stands for all that it encloses. The arguments of
// templates are left out as far as the first `=`, after which a `<` may compare.
Outline outline_of(Tokens tokens) {
  Outline outline;
  int depth = 0;
  int angles = 0;
  bool in_value = false;
  for (const Token& token : tokens) {
    if (token.is_comment() || token.kind == Token::Kind::kDirective) continue;
    if (depth == 0) {
      in_value = in_value || (angles == 0 && (token.is("=") || token.is("operator")));
      if (!in_value && token.is("<")) ++angles;
      if (angles == 0) outline.push_back(&token);
      if (angles > 0 && token.is(">")) --angles;
    }
    depth += opens(token) ? 1 : closes(token) ? -1 : 0;
  }
  return outline;
}

// Macros with arguments may come first, so it is the last name that a `(` follows.
std::string function_name(const Outline& outline) {
  std::string name;
  for (std::size_t i = 0; i + 1 < outline.size(); ++i) {
    if (outline[i]->is("operator")) return "operator";
    if (is_one_of(outline[i], {"=", ":", "->", "{"})) break;
    if (is_name(outline[i]) && outline[i + 1]->is("(")) name = outline[i]->form;
  }
  return name;
}

void add_enumerators(Tokens body, std::vector<std::string>& names) {
  bool is_expected = false;
  for (const Token& token : body) {
    if (token.is_comment()) continue;
    if (is_expected && is_name(&token)) names.push_back(token.form);
    is_expected = token.is("{") || token.is(",");
  }
}

}  // namespace

void find_declared_names(Declaration& declaration) {
  const Outline outline = outline_of(declaration.tokens);
  const auto has = [&](const char* form) {
    return llvm::any_of(outline, [&](const Token* token) { return token->is(form); });
  };
  const auto brace = llvm::find_if(outline, [](const Token* token) { return token->is("{"); });
  if (brace != outline.end()) declaration.body = *brace - declaration.tokens.data();

  if (std::string name = function_name(outline); !name.empty()) {
    declaration.names = {std::move(name)};
    if (brace != outline.end()) declaration.kind = Declaration::Kind::kFunction;
    return;
  }
  bool in_value = false;
  for (std::size_t i = 0; i + 1 < outline.size(); ++i) {
    if (!in_value && is_name(outline[i]) &&
        is_one_of(outline[i + 1], {"=", ",", ";", "{", "[", ":", "final"}))
      declaration.names.push_back(outline[i]->form);
    in_value = is_one_of(outline[i], {"=", ":"}) || (in_value && !outline[i]->is(","));
  }
  if (has("enum") && !has("class") && !has("struct"))
    add_enumerators(declaration.tokens.subspan(declaration.body), declaration.names);
}

std::vector<std::string> names_defined_by(const Token& directive) {
  llvm::StringRef rest = directive.form;
  if (!rest.consume_front("# define ")) return {};
  return {rest.split(' ').first.str()};
}

}  // namespace adtool::merge
