#include "optimize/chain.h"

namespace adtool::optimize {

using namespace ir;
using Kind = Node::Kind;

std::vector<int> Chain::inputs() const {
  std::vector<int> ids;
  for (int id = 0; id < std::ssize(nodes); ++id) {
    if (nodes[id].is_input()) ids.push_back(id);
  }
  std::ranges::stable_sort(ids, {}, [&](int id) {
    return nodes[id].is_active ? 0 : nodes[id].kind == Kind::kNumber ? 2 : 1;
  });
  return ids;
}

Reads reads_of(const Chain& chain) {
  const std::size_t count = chain.nodes.size();
  const std::vector<Variable> stand_ins(count, Variable{.name = "", .type = deduced_type()});
  Reads reads{std::vector<bool>(count), {}};
  std::vector<bool> has_adjoint(count);
  for (const int id : chain.outputs) has_adjoint[id] = true;
  for (std::size_t id = count; id-- > 0;) {
    const Node& node = chain.nodes[id];
    if (!has_adjoint[id] || !node.is_active) continue;
    Values values{deduced_type(), integer(0), {}, use(&stand_ins[id]), integer(0)};
    for (const int operand : node.operands) values.operands.push_back(use(&stand_ins[operand]));
    for (std::size_t i = 0; i < node.operands.size(); ++i) {
      if (!chain.nodes[node.operands[i]].is_active || !is_differentiable(node.operation, i)) continue;
      has_adjoint[node.operands[i]] = true;
      if (node.kind != Kind::kOperation) continue;
      for_each_node(term_of(node.operation, values, i), [&](const ExprPtr& part) {
        if (part->variable != nullptr) reads.by_rules[part->variable - stand_ins.data()] = true;
      });
    }
  }
  reads.by_kernel = reads.by_rules;
  for (std::size_t id = count; id-- > 0;) {
    if (!reads.by_kernel[id]) continue;
    for (const int operand : chain.nodes[id].operands) reads.by_kernel[operand] = true;
  }
  return reads;
}

}  // namespace adtool::optimize
