// Proves things about the indices that threads use: that a polynomial is not negative, and which of its
// symbols follow from its value.
#pragma once

#include <array>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "adtool/analysis/polynomial.h"
#include "adtool/ir/statement.h"

namespace adtool::analysis {

// What a value may differ along. The iterations of an OpenMP loop count as kThreadX.
enum Along : unsigned {
  kThreadX = 1U << 0U,  // then y and z
  kThreads = 7U << 0U,
  kBlockX = 1U << 3U,  // then y and z
  kBlocks = 7U << 3U,
  kLanes = 1U << 6U,      // of one warp
  kExchanged = 1U << 7U,  // it came from other threads, so that it may be the same for all
  kAnything = kThreads | kBlocks | kLanes,
};

constexpr int kCoordinates = 6;

struct Symbol {
  ir::ExprPtr expr = {};  // null if no expression stands for it
  unsigned varies = 0;
  std::set<const ir::Statement*> loops = {};  // from one iteration of which to the next it may change
  bool is_natural = false;                    // never negative
  // Of a quotient or a remainder; `partner` is the other of the two.
  Polynomial dividend = {}, divisor = {};
  int partner = -1;
  std::vector<Polynomial> facts = {};  // never negative, wherever it is used
};

// What holds where a statement runs.
struct Facts {
  std::vector<Polynomial> naturals;
  std::vector<Polynomial> zeros;
};

// What holds in either place.
Facts either(const Facts& a, const Facts& b);

class Symbols {
 public:
  Polynomial add(Symbol symbol);
  // The same symbol for the same key.
  Polynomial intern(const std::string& name, const std::vector<Polynomial>& operands, Symbol symbol);
  // A symbol that changes with its operands and with nothing else.
  Polynomial function_of(const std::string& name, const std::vector<Polynomial>& operands, Symbol symbol);
  // C++'s quotient and remainder.
  std::array<Polynomial, 2> divide(const Polynomial& dividend, const Polynomial& divisor, const Facts& facts);

  [[nodiscard]] Symbol& operator[](int id) { return symbols_[id]; }
  [[nodiscard]] const Symbol& operator[](int id) const { return symbols_[id]; }
  [[nodiscard]] unsigned varies(const Polynomial& value) const;
  [[nodiscard]] bool changes_in(const Polynomial& value, const ir::Statement* loop) const;
  // Null if a symbol has no expression.
  [[nodiscard]] ir::ExprPtr expression(const Polynomial& value) const;

  [[nodiscard]] bool is_natural(const Polynomial& value, const Facts& facts) const;
  // Takes two threads for which each of `values` is the same, and each symbol that `known` accepts. Returns
  // the other symbols that must then be the same too.
  [[nodiscard]] std::set<int> determined(std::vector<Polynomial> values, const Facts& facts,
                                         const std::function<bool(int)>& known) const;

 private:
  std::vector<Symbol> symbols_;
  std::map<std::pair<std::string, std::vector<Polynomial>>, Polynomial> interned_;
};

}  // namespace adtool::analysis
