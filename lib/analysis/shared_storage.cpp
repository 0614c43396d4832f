#include "analysis/shared_storage.h"

#include <algorithm>
#include <set>
#include <utility>

namespace adtool::analysis {

using ir::ExprPtr;

namespace {

bool leads_to_handles(const ir::Type* type) {
  return ir::holds_handles(type) || (ir::holds_pointers(type) && ir::reaches_reals(type) &&
                                     !(ir::is_pointer(type) && ir::is_real(type->element)));
}

// Any other operator may return its operand or a view of it.
bool makes_new_storage(const std::string& name) {
  static const std::set<std::string> names = {"clone", "add", "subtract", "multiply", "divide", "negate"};
  return names.contains(name) || name.ends_with("_like");
}

}  // namespace

SharedStorage::Facts SharedStorage::facts(const ir::Function& function) {
  // A recursive call is taken to hand its arguments back.
  if (const auto [found, is_new] = known_.emplace(&function, Facts{false, true}); !is_new)
    return found->second;
  std::set<const ir::Variable*> shared(function.parameters.begin(), function.parameters.end());
  const std::function<bool(const ExprPtr&)> is_shared = [&](const ExprPtr& expr) {
    if (!expr || !leads_to_handles(expr->type)) return false;
    if (expr->variable != nullptr)
      return shared.contains(expr->variable) || expr->variable->storage == ir::Storage::kGlobal;
    if (ir::is_call(expr) && expr->callee->has_body) return facts(*expr->callee).returns_shared;
    if (ir::is_call(expr) && expr->callee->touches_globals) return true;
    return !(ir::is_call(expr) && makes_new_storage(expr->callee->name)) &&
           std::ranges::any_of(expr->operands, is_shared);
  };
  const auto share = [&](const ExprPtr& place) {
    ir::for_each_node(place, [&](const ExprPtr& node) { shared.insert(node->variable); });
  };
  Facts found;
  const auto follow_call = [&](const ExprPtr& call) {
    if (!ir::is_call(call)) return;
    const ir::Function& callee = *call->callee;
    if (callee.is_in_place) {
      found.changes = found.changes || is_shared(call->operands[0]);
      return;
    }
    const bool is_given = std::ranges::any_of(call->operands, is_shared);
    if (callee.has_body && facts(callee).changes) {
      const bool takes_none =
          std::ranges::none_of(call->operands, [](auto& e) { return leads_to_handles(e->type); });
      found.changes = found.changes || is_given || takes_none;
    }
    for (std::size_t i = 0;
         is_given && !callee.is_pure && i < std::min(call->operands.size(), callee.parameters.size()); ++i) {
      if (ir::is_pointer(callee.parameters[i]->type) && !callee.parameters[i]->type->const_element)
        share(call->operands[i]);
    }
  };
  for (std::size_t before = shared.size() + 1; std::exchange(before, shared.size()) != shared.size();) {
    ir::for_each_statement(function.body, [&](const ir::Statement& statement) {
      ir::for_each_node(statement.value, follow_call);
      ir::for_each_node(statement.target, follow_call);
      if (statement.kind == ir::StatementKind::kSwap && is_shared(statement.target)) share(statement.value);
      if (!is_shared(statement.value)) return;
      found.returns_shared = found.returns_shared || statement.kind == ir::StatementKind::kReturn;
      share(statement.variable != nullptr ? ir::use(statement.variable) : statement.target);
    });
  }
  return known_[&function] = found;
}

}  // namespace adtool::analysis
