#include "statements.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <utility>

namespace ad::detail::verify::edits {
namespace {

struct Token {
  std::string text;
  int line;
};

bool is_word_part(char c) {
  return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_';
}

bool is_name(const std::string& token) {
  return is_word_part(token[0]) && std::isdigit(static_cast<unsigned char>(token[0])) == 0;
}

bool is_one_of(const std::string& token, std::initializer_list<std::string_view> words) {
  return std::ranges::find(words, token) != words.end();
}

// Where the token, comment or directive that starts at `start` ends.
std::size_t end_of(const std::string& text, std::size_t start) {
  const auto after = [&](const char* mark, std::size_t length) {
    return std::min(text.find(mark, start + 1), text.size() - length) + length;
  };
  const char c = text[start];
  if (c == '#' || text.compare(start, 2, "//") == 0) return after("\n", 0);
  if (text.compare(start, 2, "/*") == 0) return after("*/", 2);
  std::size_t end = start + 1;
  if (c == '"' || c == '\'') {
    while (end < text.size() && text[end] != c && text[end] != '\n') end += text[end] == '\\' ? 2 : 1;
    return std::min(end + 1, text.size());
  }
  while (is_word_part(c) && end < text.size()) {
    if (text.compare(end, 2, "::") == 0) {
      end += 2;
    } else if (is_word_part(text[end]) || text[end] == '.') {
      ++end;
    } else {
      break;
    }
  }
  return end;
}

std::vector<Token> tokens_of(const std::string& text) {
  std::vector<Token> tokens;
  int line = 1;
  for (std::size_t start = text.starts_with("\xEF\xBB\xBF") ? 3 : 0; start < text.size();) {
    const std::string token = text.substr(start, end_of(text, start) - start);
    if (std::isspace(static_cast<unsigned char>(token[0])) == 0 && token[0] != '#' &&
        !token.starts_with("//") && !token.starts_with("/*")) {
      tokens.push_back({token, line});
    }
    line += static_cast<int>(std::ranges::count(token, '\n'));
    start += token.size();
  }
  return tokens;
}

// As against a brace that initialises something.
bool opens_block(const std::vector<std::string>& before) {
  return before.empty() || is_one_of(before.back(), {")", "else", "do", "try", "const", "noexcept"}) ||
         is_one_of(before[0], {"namespace", "struct", "class"});
}

std::string function_of(const std::vector<std::string>& head) {
  for (std::size_t i = 1; i < head.size(); ++i) {
    if (head[i] == "(" && !head[i - 1].starts_with("AD_"))
      return head[i - 1].substr(head[i - 1].rfind(':') + 1);
  }
  return "";
}

}  // namespace

std::vector<std::string> Statement::variables() const {
  std::vector<std::string> names;
  for (std::size_t i = 0; i < tokens.size(); ++i) {
    const std::string& token = tokens[i];
    const bool is_called = i + 1 < tokens.size() && tokens[i + 1] == "(";
    const std::string name =
        is_called ? token.substr(0, token.find('.') == std::string::npos ? 0 : token.rfind('.')) : token;
    if (!name.empty() && is_name(name) && std::isupper(static_cast<unsigned char>(name[0])) == 0 &&
        name.find(':') == std::string::npos &&
        !is_one_of(name, {"auto", "bool", "const", "double", "else", "false", "int", "return", "static_cast",
                          "true", "void"})) {
      names.push_back(name);
    }
  }
  return names;
}

std::vector<Statement> statements_of(const std::string& text) {
  std::vector<Statement> statements;
  std::vector<int> blocks;  // the statement that opens each; -1 outside functions
  Statement current;
  int nesting = 0;
  for (const Token& token : tokens_of(text)) {
    const bool opens = nesting == 0 && token.text == "{" && opens_block(current.tokens);
    const bool closes = nesting == 0 && token.text == "}";
    if (current.tokens.empty()) current.first_line = token.line;
    if (!opens && !closes && (nesting > 0 || token.text != ";")) {
      nesting += is_one_of(token.text, {"(", "{"})                  ? 1
                 : nesting > 0 && is_one_of(token.text, {")", "}"}) ? -1
                                                                    : 0;
      current.tokens.push_back(token.text);
      continue;
    }
    Statement statement = std::exchange(current, {});
    statement.last_line = token.line;
    statement.parent = blocks.empty() ? -1 : blocks.back();
    statement.function = statement.parent >= 0 ? statements[statement.parent].function
                         : opens               ? function_of(statement.tokens)
                                               : "";
    const bool is_kept = !statement.function.empty() && (!statement.tokens.empty() || token.text == ";");
    if (opens) blocks.push_back(is_kept ? static_cast<int>(statements.size()) : statement.parent);
    if (closes && !blocks.empty()) blocks.pop_back();
    if (is_kept) statements.push_back(std::move(statement));
  }
  return statements;
}

}  // namespace ad::detail::verify::edits
