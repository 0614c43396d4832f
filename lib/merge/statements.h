// Divides a declaration into statements, and finds which of them another version has changed.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "adtool/merge/source.h"

namespace adtool::merge {

// A statement, the start or the end of a block, a directive, or a comment between those.
struct Statement {
  Tokens tokens;
  std::string form;

  [[nodiscard]] bool is_comment() const { return tokens.front().is_comment(); }
};

using Statements = std::vector<Statement>;

// Comments that follow each other count as one, but for those that spell a comment of `known`.
Statements statements_of(const Declaration& declaration, const Statements& known = {});

// The statements [begin, end) of the base became [new_begin, new_end).
struct Change {
  std::size_t begin, end, new_begin, new_end;
  bool continues;  // it only adds, right after a statement that changed
};

// In order, and as small as can be told: a statement that is still much the same is a change of its own.
std::vector<Change> changes_between(const Statements& base, const Statements& other);

}  // namespace adtool::merge
