// Cuts source text at its semicolons and braces, so that two versions can be compared whatever their layout.
// It is no parser, and nothing but a hint rests on it.
#pragma once

#include <string>
#include <vector>

namespace ad::detail::verify::edits {

struct Statement {
  std::vector<std::string> tokens;  // `a.b` and `a::b` are one each
  int first_line = 0, last_line = 0;
  std::string function = {};  // the one that it is in, or whose head it is
  int parent = -1;            // the statement that opens its block

  // Those of the tokens that name variables and fields, in order.
  [[nodiscard]] std::vector<std::string> variables() const;
};

// Those in functions, and the functions' heads.
std::vector<Statement> statements_of(const std::string& text);

}  // namespace ad::detail::verify::edits
