#include <algorithm>
#include <cctype>

#include "adtool/emit/print.h"

namespace adtool::emit {

using namespace ir;

namespace {

// A name made from that of a class or a function may happen to be one of these.
const std::set<std::string> kKeywords = {
    "and",     "asm",      "auto",     "bool",    "break",    "case",     "catch",    "char",   "class",
    "concept", "const",    "default",  "delete",  "do",       "double",   "else",     "enum",   "export",
    "false",   "float",    "for",      "friend",  "goto",     "if",       "inline",   "int",    "long",
    "new",     "not",      "operator", "or",      "private",  "public",   "register", "return", "short",
    "signed",  "static",   "struct",   "switch",  "template", "this",     "throw",    "true",   "try",
    "union",   "unsigned", "using",    "virtual", "void",     "volatile", "while",    "xor"};

bool is_word_character(char c) {
  return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_' ||
         static_cast<unsigned char>(c) >= 0x80;
}

}  // namespace

const Type* PrivateFields::key(const Field* field) {
  const auto found = std::ranges::find(keys_, field, [](auto& key) { return key.first; });
  if (found != keys_.end()) return found->second;
  return keys_
      .emplace_back(field, module_.add_struct(camel_case(field->owner->name) + camel_case(field->name)))
      .second;
}

// A variable would hide every word that is not a member, a qualifier or qualified.
void Names::reserve_words(const std::string& text) {
  for (std::size_t begin = 0; begin < text.size(); ++begin) {
    if (text[begin] == '"') begin = std::min(text.find('"', begin + 1), text.size());
    if (begin >= text.size() || !is_word_character(text[begin])) continue;
    std::size_t end = begin;
    while (end < text.size() && is_word_character(text[end])) ++end;
    const bool follows_hole =
        begin > 1 && text[begin - 1] == ';' && std::isdigit(static_cast<unsigned char>(text[begin - 2])) != 0;
    const bool is_qualified = begin > 0 && (text[begin - 1] == '.' || text[begin - 1] == ':' ||
                                            text[begin - 1] == '$' || follows_hole);
    if (!is_qualified && text.compare(end, 2, "::") != 0) reserved_.insert(text.substr(begin, end - begin));
    begin = end - 1;
  }
}

Names::Names(const Function& function) {
  std::set<const Type*> types;
  const auto note = [&](const Variable* variable) {
    if (variable->is_users) users_.insert(variable->name);
    types.insert(variable->type);
  };
  std::ranges::for_each(function.parameters, note);
  for_each_statement(function.body, [&](const Statement& statement) {
    if (statement.variable != nullptr) note(statement.variable);
  });
  for (const Statement& statement : function.body) {
    for_each_node(statement, [&](const ExprPtr& node) {
      if (node->variable != nullptr && node->variable->storage == Storage::kGlobal)
        reserve_words(node->variable->name);
      if (is_call(node) && node->text.empty()) reserved_.insert(node->callee->name);
      if (is_call(node) || node->kind == ExprKind::kLiteral) reserve_words(node->text);
      if (node->kind == ExprKind::kConstruct || node->kind == ExprKind::kCast) types.insert(node->type);
    });
  }
  for (const Type* type : types) reserve_words(spell(type));
}

const std::string& Names::declare(const Variable* variable) {
  const std::string wish = variable->name + (variable->is_copied ? "_in" : "");
  const auto is_taken = [&](const std::string& name) {
    const bool is_own = variable->is_users && name == variable->name;
    return visible_.contains(name) || reserved_.contains(name) || kKeywords.contains(name) ||
           (!is_own && users_.contains(name));
  };
  std::string name = wish;
  while (is_taken(name)) name = wish + '_' + std::to_string(2 + suffixes_[wish]++);
  visible_.insert(name);
  declared_.push_back(variable);
  return names_[variable] = name;
}

const std::string& Names::of(const Variable* variable) const {
  return variable->storage == Storage::kGlobal ? variable->name : names_.at(variable);
}

void Names::leave(std::size_t mark) {
  for (; declared_.size() > mark; declared_.pop_back()) {
    const Variable* variable = declared_.back();
    visible_.erase(names_.at(variable));
    if (int& used = suffixes_[variable->name]; used > 0 && names_.at(variable) != variable->name) --used;
  }
}

}  // namespace adtool::emit
