#include <unordered_map>
#include <unordered_set>

#include "transform/tidy.h"

namespace adtool::transform {

using namespace ir;

namespace {

struct Same {
  std::size_t operator()(const ExprPtr& expr) const { return expr->hash; }
  bool operator()(const ExprPtr& a, const ExprPtr& b) const { return equal(a, b); }
};

}  // namespace

void share_calls(Module& module, const std::vector<ExprPtr>& calls, Block& body) {
  if (calls.empty()) return;
  const std::unordered_set<ExprPtr, Same, Same> wanted(calls.begin(), calls.end());
  for_each_block(body, [&](Block& block) {
    std::unordered_map<ExprPtr, int, Same, Same> counts;
    for (const Statement& statement : block) {
      for_each_node(is_compound(statement) ? nullptr : statement.value, [&](const ExprPtr& node) {
        if (wanted.contains(node)) ++counts[node];
      });
    }
    std::unordered_map<ExprPtr, ExprPtr, Same, Same> held;
    Block out;
    for (Statement& statement : block) {
      rewrite(statement, [&](const ExprPtr& node) -> ExprPtr {
        if (!counts.contains(node) || counts.at(node) < 2) return nullptr;
        ExprPtr& variable = held[node];
        if (!variable && !is_compound(statement)) {
          out.push_back(declare(module.local(describe(node), node->type), node));
          out.back().origin = statement.origin;
          variable = use(out.back().variable);
        }
        return variable;
      });
      out.push_back(std::move(statement));
    }
    block = std::move(out);
  });
}

}  // namespace adtool::transform
