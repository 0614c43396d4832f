// Captured arithmetic, as expressions over flat arrays of real numbers. Equal expressions are one node.
#pragma once

#include <array>
#include <functional>
#include <limits>
#include <string>
#include <unordered_map>
#include <vector>

#include "indexing.h"

namespace ad::detail::verify::structure {

// A node's operands have lower numbers than it.
using Id = std::uint32_t;
inline constexpr Id kNoId = std::numeric_limits<Id>::max();

enum class Op : std::uint8_t {
  kSymbol,    // any numbers
  kNumbers,   // given ones
  kConstant,  // one number, repeated
  kPosition,  // 0, 1, 2, ...
  kView,      // the operand at `indexing`
  kWrite,     // the first operand, with the second at `indexing`

  // Over each run of `length` elements.
  kSum,
  kMax,
  kArgMax,

  // Element by element. An operand of one element is repeated.
  kAdd,
  kMul,
  kInverse,
  kSelect,  // the first operand is 0 or 1
  kLess,
  kEqual,
  kFloor,
  kToInt32,
  kToInt64,
  kExp,
  kLog,
  kSqrt,
  kSin,
  kCos,
  kErf,
  kPow,
};

struct Node {
  Op op;
  Count count;
  std::array<Id, 3> operands{kNoId, kNoId, kNoId};
  Indexing indexing = {};
  Count length = 0;  // for kSymbol and kNumbers, which of the graph's sources
  double number = 0;

  bool operator==(const Node&) const = default;
};

// The check stops here, through no fault of the code under test. It is no std::exception, so that code which
// catches those lets it pass.
struct OutOfReach {
  std::string reason;
};

class Graph {
 public:
  // An element's value on the example.
  using Source = std::function<double(Count element)>;

  // The same name gives the same node.
  Id symbol(const std::string& name, Count count, Source source);
  Id numbers(std::vector<double> values);
  Id constant(double value, Count count = 1);
  Id position(Count count);
  Id view(Id array, const Indexing& indexing);
  Id write(Id array, const Indexing& region, Id values);
  Id reduce(Op op, Id array, Count length);
  Id apply(Op op, Id a, Id b = kNoId, Id c = kNoId);

  [[nodiscard]] const Node& operator[](Id id) const { return nodes_[id]; }
  [[nodiscard]] std::size_t size() const { return nodes_.size(); }
  [[nodiscard]] const Source& source(Id id) const { return sources_[nodes_[id].length]; }
  // Whether it depends on no symbol.
  [[nodiscard]] bool is_known(Id id) const { return degrees_[id] == 0; }
  // As a polynomial in the symbols and in the values of the functions that are not rational.
  [[nodiscard]] double highest_degree() const { return highest_degree_; }

 private:
  Id add(Node node);
  [[nodiscard]] double degree_of(const Node& node) const;

  std::vector<Node> nodes_;
  std::vector<double> degrees_;
  double highest_degree_ = 1;
  std::unordered_multimap<std::uint64_t, Id> by_hash_;
  std::vector<Source> sources_;
  std::unordered_map<std::string, Id> by_name_;
};

}  // namespace ad::detail::verify::structure
