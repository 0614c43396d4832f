#include "adtool/analysis/straight_through.h"

#include <algorithm>
#include <set>

namespace adtool::analysis {

using namespace ir;

namespace {

// Follows the derivative of one parameter through a body, in no order of statements.
class Spread {
 public:
  explicit Spread(const Variable* parameter) : carriers_{parameter} {}

  bool may_leave(const Block& body) {
    for (std::size_t known = 0; known != carriers_.size() && !leaves_;) {
      known = carriers_.size();
      for_each_statement(body, [&](const Statement& statement) { follow(statement); });
    }
    return leaves_;
  }

 private:
  [[nodiscard]] bool is_fed(const ExprPtr& expr) const {
    if (expr->callee != nullptr && expr->callee->is_constant) return false;
    return std::ranges::any_of(expr->operands, [&](const ExprPtr& operand) { return carries(operand); });
  }

  [[nodiscard]] bool carries(const ExprPtr& expr) const {
    return reaches_reals(expr->type) && (carriers_.contains(expr->variable) || is_fed(expr));
  }

  void follow(const Statement& statement) {
    const ExprPtr& value = statement.value;
    if (statement.kind == StatementKind::kLoop && statement.target && carries(statement.target))
      carriers_.insert(statement.variable);
    if (!value) return;
    if (statement.kind == StatementKind::kSwap || (!is_pure(value) && is_fed(value))) leaves_ = true;
    if (!carries(value)) return;
    const Variable* holder = statement.target ? root_variable(statement.target) : statement.variable;
    if (holder == nullptr || holder->storage == Storage::kGlobal) {
      leaves_ = true;
    } else {
      carriers_.insert(holder);
    }
  }

  std::set<const Variable*> carriers_;
  bool leaves_ = false;
};

}  // namespace

bool has_straight_through_rule(const Function& function) {
  if (!function.has_body || !reaches_reals(function.result)) return false;
  for (std::size_t i = 0; i < function.parameters.size(); ++i) {
    const bool is_covered =
        std::ranges::any_of(function.backward_rules, [&](const Rule& rule) { return rule.covers(i); });
    if (is_covered && !Spread(function.parameters[i]).may_leave(function.body)) return true;
  }
  return false;
}

}  // namespace adtool::analysis
