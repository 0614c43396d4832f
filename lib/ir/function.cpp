#include "adtool/ir/function.h"

#include <algorithm>

namespace adtool::ir {
namespace {

constexpr int kCheapNodes = 80;

bool is_own_memory(const ExprPtr& place) {
  const Variable* root = root_variable(place);
  return root != nullptr && root->storage != Storage::kGlobal && !root->is_shared;
}

bool has_effect(const ExprPtr& node) {
  if (node->kind == ExprKind::kMove) return !is_own_memory(node->operands[0]);
  return is_call(node) && (node->callee == nullptr || !node->callee->is_pure);
}

bool writes_outside(const Statement& statement) {
  switch (statement.kind) {
    case StatementKind::kSwap:
      return !is_own_memory(statement.target) || !is_own_memory(statement.value);
    case StatementKind::kAssign:
    case StatementKind::kAppend:
    case StatementKind::kResize:
      return !is_own_memory(statement.target);
    default:
      return false;
  }
}

}  // namespace

bool Rule::covers(std::size_t parameter) const {
  return std::ranges::any_of(
      bindings, [&](const Binding& b) { return b.role == Role::kAdjoint && b.parameter == parameter; });
}

bool Function::is_formula() const {
  return !backward_rules.empty() && !forward_rule &&
         std::ranges::all_of(backward_rules, [](const Rule& rule) { return rule.formula != nullptr; });
}

bool is_pure(const ExprPtr& expr) {
  return !any_node(expr,
                   [](const ExprPtr& node) { return node->kind == ExprKind::kMove || has_effect(node); });
}

bool starts_threads(const Function& function) {
  bool found = false;
  for_each_statement(function.body, [&](const Statement& each) {
    found = found || (each.directive && !each.directive->is_simd && each.directive->obstacle.empty());
  });
  return found;
}

void classify(Function& function) {
  bool pure = true;
  bool cheap = true;
  int nodes = 0;
  for_each_statement(function.body, [&](const Statement& statement) {
    pure = pure && !writes_outside(statement);
    cheap = cheap && statement.kind != StatementKind::kLoop;
  });
  for (const Statement& statement : function.body) {
    for_each_node(statement, [&](const ExprPtr& node) {
      pure = pure && !has_effect(node);
      cheap = cheap && node->kind != ExprKind::kFill && !is_handle(node->type);
      if (is_call(node)) cheap = cheap && node->callee != nullptr && node->callee->is_cheap;
      // Counting a call as several nodes keeps a tree of cheap functions from being cheap without end.
      nodes += is_call(node) && node->callee != nullptr && node->callee->has_body ? kCheapNodes / 2 : 1;
    });
  }
  function.is_pure = pure;
  function.is_cheap = pure && cheap && nodes <= kCheapNodes;
}

}  // namespace adtool::ir
