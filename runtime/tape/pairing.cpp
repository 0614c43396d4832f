#include "pairing.h"

#include <algorithm>
#include <cstring>
#include <queue>
#include <utility>

namespace ad::detail {
namespace {

constexpr std::uint32_t kNoNode = std::numeric_limits<std::uint32_t>::max();

// Finds the node that wrote a slot.
class Producers {
 public:
  explicit Producers(const Graph& graph) : graph_(graph), by_slot_(graph.slot_count(), kNoNode) {
    for (std::uint32_t i = 0; i < graph.nodes().size(); ++i) {
      const Node& node = graph.nodes()[i];
      std::fill_n(by_slot_.begin() + node.first_result, node.result_count, i);
    }
  }

  [[nodiscard]] std::uint32_t of(Slot slot) const { return slot == kNoSlot ? kNoNode : by_slot_[slot]; }
  [[nodiscard]] bool is_copy(Slot slot) const {
    return of(slot) != kNoNode && graph_.nodes()[of(slot)].is_copy();
  }
  [[nodiscard]] Slot original(Slot copy) const { return graph_.operands(graph_.nodes()[of(copy)])[0]; }
  // A generated forward pass has no node for a hook.
  [[nodiscard]] Slot before_hooks(Slot slot) const {
    while (of(slot) != kNoNode && graph_.nodes()[of(slot)].name == kHookName) {
      const Node& hook = graph_.nodes()[of(slot)];
      slot = graph_.operands(hook)[slot - hook.first_result];
    }
    return slot;
  }

 private:
  const Graph& graph_;
  std::vector<std::uint32_t> by_slot_;
};

bool same_operator(const Node& a, const Node& b) {
  return (a.is_copy() || std::strcmp(a.name, b.name) == 0) && a.operand_count == b.operand_count;
}

// For each node of `graph`, its partner in `other` or kNoNode. Nothing is paired if an operator differs.
std::vector<std::uint32_t> pair_nodes(const Graph& graph, const Producers& ours,
                                      std::span<const Slot> results, const Graph& other,
                                      std::span<const Slot> other_results) {
  const Producers theirs(other);
  std::vector<std::uint32_t> partners(graph.nodes().size(), kNoNode);
  std::vector<std::pair<Slot, Slot>> pending;
  for (std::size_t i = 0; i < std::min(results.size(), other_results.size()); ++i) {
    pending.emplace_back(results[i], other_results[i]);
  }
  while (!pending.empty()) {
    auto [slot, other_slot] = pending.back();
    pending.pop_back();
    slot = ours.before_hooks(slot);
    other_slot = theirs.before_hooks(other_slot);
    while (ours.is_copy(slot) && !theirs.is_copy(other_slot)) slot = ours.before_hooks(ours.original(slot));
    while (theirs.is_copy(other_slot) && !ours.is_copy(slot))
      other_slot = theirs.before_hooks(theirs.original(other_slot));

    const std::uint32_t index = ours.of(slot);
    const std::uint32_t other_index = theirs.of(other_slot);
    if (index == kNoNode && other_index == kNoNode) continue;
    if (index == kNoNode || other_index == kNoNode) return {};
    const Node& node = graph.nodes()[index];
    const Node& other_node = other.nodes()[other_index];
    if (!same_operator(node, other_node)) return {};
    if (partners[index] != kNoNode) continue;
    partners[index] = other_index;
    for (std::uint32_t i = 0; i < node.operand_count; ++i) {
      pending.emplace_back(graph.operands(node)[i], other.operands(other_node)[i]);
    }
  }
  return partners;
}

}  // namespace

std::vector<std::uint32_t> backward_order_like(const Graph& graph, std::span<const Slot> results,
                                               const Graph& other, std::span<const Slot> other_results) {
  const std::span<const Node> nodes = graph.nodes();
  const Producers producers(graph);
  const std::vector<std::uint32_t> partners = pair_nodes(graph, producers, results, other, other_results);

  std::vector<std::uint32_t> users(nodes.size());
  for (const Node& node : nodes) {
    for (const Slot operand : graph.operands(node)) {
      if (producers.of(operand) != kNoNode) ++users[producers.of(operand)];
    }
  }

  // The latest partner goes first. kNoNode is later than any, so a copy that the other side did not make
  // passes its sum on as soon as it is complete.
  std::priority_queue<std::pair<std::uint32_t, std::uint32_t>> ready;
  const auto make_ready = [&](std::uint32_t index) {
    ready.emplace(partners.empty() ? kNoNode : partners[index], index);
  };
  for (std::uint32_t i = 0; i < nodes.size(); ++i) {
    if (users[i] == 0) make_ready(i);
  }

  std::vector<std::uint32_t> order;
  order.reserve(nodes.size());
  while (!ready.empty()) {
    const std::uint32_t index = ready.top().second;
    ready.pop();
    order.push_back(index);
    for (const Slot operand : graph.operands(nodes[index])) {
      const std::uint32_t producer = producers.of(operand);
      if (producer != kNoNode && --users[producer] == 0) make_ready(producer);
    }
  }
  return order;
}

}  // namespace ad::detail
