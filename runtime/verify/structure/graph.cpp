#include "graph.h"

#include <algorithm>
#include <bit>

namespace ad::detail::verify::structure {
namespace {

constexpr std::size_t kMostNodes = std::size_t{1} << 23;

std::uint64_t hash_of(const Node& node) {
  std::uint64_t hash = mix(static_cast<std::uint64_t>(node.op), node.count);
  for (const Id operand : node.operands) hash = mix(hash, operand);
  return mix(mix(mix(hash, node.indexing.hash()), node.length), std::bit_cast<std::uint64_t>(node.number));
}

}  // namespace

double Graph::degree_of(const Node& node) const {
  double highest = 0;
  double total = 0;
  for (const Id operand : node.operands) {
    if (operand == kNoId) continue;
    highest = std::max(highest, degrees_[operand]);
    total += degrees_[operand];
  }
  switch (node.op) {
    case Op::kSymbol:
      return 1;
    case Op::kMul:
      return total;
    case Op::kSelect:
      return degrees_[node.operands[0]] + std::max(degrees_[node.operands[1]], degrees_[node.operands[2]]);
    case Op::kView:
    case Op::kWrite:
    case Op::kSum:
    case Op::kAdd:
    case Op::kInverse:
      return highest;
    default:
      return std::min(highest, 1.0);
  }
}

Id Graph::add(Node node) {
  const std::uint64_t hash = hash_of(node);
  for (auto [place, end] = by_hash_.equal_range(hash); place != end; ++place) {
    if (nodes_[place->second] == node) return place->second;
  }
  if (nodes_.size() == kMostNodes) throw OutOfReach{"the graphs have more than 8 million nodes"};
  degrees_.push_back(degree_of(node));
  highest_degree_ = std::max(highest_degree_, degrees_.back());
  nodes_.push_back(std::move(node));
  return by_hash_.emplace(hash, nodes_.size() - 1)->second;
}

Id Graph::symbol(const std::string& name, Count count, Source source) {
  const auto [place, is_new] = by_name_.try_emplace(std::to_string(count) + ' ' + name);
  if (!is_new) return place->second;
  sources_.push_back(std::move(source));
  return place->second = add({.op = Op::kSymbol, .count = count, .length = std::ssize(sources_) - 1});
}

Id Graph::numbers(std::vector<double> values) {
  const Count count = std::ssize(values);
  if (std::ranges::count(values, values[0]) == count) return constant(values[0], count);
  const auto [place, is_new] = by_name_.try_emplace(
      '=' + std::string(reinterpret_cast<const char*>(values.data()), count * sizeof(double)));
  if (!is_new) return place->second;
  sources_.emplace_back([values = std::move(values)](Count element) { return values[element]; });
  return place->second = add({.op = Op::kNumbers, .count = count, .length = std::ssize(sources_) - 1});
}

Id Graph::constant(double value, Count count) {
  return add({.op = Op::kConstant, .count = count, .number = value == 0 ? 0 : value});
}

Id Graph::position(Count count) {
  return count == 1 ? constant(0) : add({.op = Op::kPosition, .count = count});
}

Id Graph::view(Id array, const Indexing& indexing) {
  const Node& node = nodes_[array];
  if (indexing.is_identity_on(node.count)) return array;
  if (node.op == Op::kConstant) return constant(node.number, indexing.count());
  if (node.op == Op::kView) {
    if (const std::optional<Indexing> direct = compose(node.indexing, indexing)) {
      return view(node.operands[0], *direct);
    }
  }
  return add(
      {.op = Op::kView, .count = indexing.count(), .operands = {array, kNoId, kNoId}, .indexing = indexing});
}

Id Graph::write(Id array, const Indexing& region, Id values) {
  const Count count = nodes_[array].count;
  if (region.is_identity_on(count)) return values;
  return add({.op = Op::kWrite, .count = count, .operands = {array, values, kNoId}, .indexing = region});
}

Id Graph::reduce(Op op, Id array, Count length) {
  const Count count = nodes_[array].count / length;
  if (length == 1) return op == Op::kArgMax ? constant(0, count) : array;
  return add({.op = op, .count = count, .operands = {array, kNoId, kNoId}, .length = length});
}

Id Graph::apply(Op op, Id a, Id b, Id c) {
  Count count = 1;
  for (const Id operand : {a, b, c}) {
    if (operand != kNoId) count = std::max(count, nodes_[operand].count);
  }
  if (op == Op::kAdd || op == Op::kMul) {
    const auto is_neutral = [&](Id operand, Id other) {
      return nodes_[operand].op == Op::kConstant && nodes_[operand].number == (op == Op::kMul ? 1 : 0) &&
             nodes_[other].count == count;
    };
    if (is_neutral(a, b)) return b;
    if (is_neutral(b, a)) return a;
    if (b < a) std::swap(a, b);
  }
  return add({.op = op, .count = count, .operands = {a, b, c}});
}

}  // namespace ad::detail::verify::structure
