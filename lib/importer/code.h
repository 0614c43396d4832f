// C++ text with references to values and weights in it, which get their names last.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "importer/module_tree.h"

namespace adtool::importer {

// How loosely an expression binds. A place that takes kName takes no expression at all.
enum class Level : std::uint8_t { kName, kCall, kUnary, kProduct, kSum, kComparison, kAny };

struct Code {
  std::string text;
  Level level = Level::kCall;

  // In parentheses if it has to be.
  [[nodiscard]] std::string as(Level allowed) const { return level > allowed ? '(' + text + ')' : text; }
};

struct Reference {
  enum class Kind : char {
    kValue = 'v',
    kEntry = 'w',
    kInLoop = 'i'
  };  // the last is an entry in the loop's first layer

  Kind kind;
  std::size_t id;
  Level allowed = Level::kAny;

  [[nodiscard]] std::string text() const;
};

std::vector<Reference> references_in(const std::string& text);
std::string with_references(const std::string& text,
                            const std::function<std::string(const Reference&)>& spell);

struct Statement {
  std::vector<std::size_t> results = {};  // the ids of values
  Code code = {};
  bool is_minor = false;  // it may become part of the statement that uses it
  bool is_assignment = false, is_return = false;
  // Of a loop over the layers [first, first + count) of an array.
  const Entry* array = nullptr;
  std::size_t first = 0, count = 0;
  std::vector<Statement> body = {};
};

using Block = std::vector<Statement>;

// Turns statements that repeat for the layers of an array into a loop.
void roll_loops(const ModuleTree& tree, Block& block);

// Puts a minor statement into its one use, while that stays short.
void nest_expressions(Block& block);

}  // namespace adtool::importer
