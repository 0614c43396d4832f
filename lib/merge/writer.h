// Joins pieces of several versions into one text.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "adtool/merge/source.h"

namespace adtool::merge {

// Text that starts with its white space.
struct Passage {
  std::string text;
  bool needs_line_start = false, needs_line_end = false;
  bool is_remark = false;  // starts with a comment that may follow a directive or another comment on its line
  bool ends_in_marker = false;

  Passage() = default;
  explicit Passage(Tokens tokens);

  // Adds a line break where one side would otherwise run into the other.
  Passage& operator+=(const Passage& next);
};

Passage conflict(const Passage& yours, const Passage& generated);

// Opens and closes scopes around declarations.
class FileWriter {
 public:
  // Two scopes of the same name are joined, unless both are `is_yours`.
  void add(const Passage& passage, const std::vector<const Scope*>& scopes, bool is_yours);
  std::string finish() &&;

 private:
  struct Open {
    const Scope* scope;
    bool is_yours;
  };

  Passage text_;
  std::vector<Open> open_;
};

}  // namespace adtool::merge
