// Joins pieces of text.
#pragma once

#include <string>

namespace adtool::ir {

template <class... Pieces>
std::string concat(const Pieces&... pieces) {
  std::string text;
  ((text += pieces), ...);
  return text;
}

inline std::string string_literal(const std::string& text) {
  std::string literal = "\"";
  for (const unsigned char letter : text) {
    if (letter == '"' || letter == '\\' || letter == '\n') {
      literal += {'\\', letter == '\n' ? 'n' : static_cast<char>(letter)};
    } else if (letter >= ' ' && letter <= '~') {
      literal += static_cast<char>(letter);
    } else {
      literal += {'\\', static_cast<char>('0' + letter / 64), static_cast<char>('0' + letter / 8 % 8),
                  static_cast<char>('0' + letter % 8)};
    }
  }
  return literal + '"';
}

}  // namespace adtool::ir
