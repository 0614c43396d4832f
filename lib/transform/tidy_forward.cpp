#include <algorithm>
#include <unordered_map>

#include "transform/tidy.h"

namespace adtool::transform {

using namespace ir;

namespace {

using Counts = std::unordered_map<const Variable*, int>;

Counts count_mentions(const Block& body) {
  Counts counts;
  for (const Statement& statement : body) {
    for_each_node(statement,
                  [&](const ExprPtr& node) { counts[node->variable] += node->variable != nullptr ? 1 : 0; });
  }
  return counts;
}

// A pass of the output and a forward rule write their saved struct, which nothing else in the statement
// reads.
bool is_quiet(const ExprPtr& expr) {
  return !any_node(expr, [](const ExprPtr& node) {
    if (node->kind == ExprKind::kMove)
      return root_variable(node->operands[0]) == nullptr || !root_variable(node->operands[0])->is_temporary;
    return is_call(node) && (node->callee != nullptr ? !node->callee->is_pure : !holds_handles(node->type));
  });
}

// The verifier pairs the forward pass with the reference by the order in which tensors are made.
bool fixes_order(const ExprPtr& expr) {
  return !is_quiet(expr) ||
         any_node(expr, [](const ExprPtr& node) { return is_call(node) && holds_handles(node->type); });
}

// Whether the one use of the temporary in `expr` is evaluated first, always, and only read.
bool can_hold(const ExprPtr& expr, const Statement& declaration, bool is_top) {
  const Variable* temporary = declaration.variable;
  if (expr->variable == temporary) return true;
  const auto inside = std::ranges::find_if(
      expr->operands, [&](const ExprPtr& operand) { return mentions(operand, temporary); });
  if (inside == expr->operands.end()) return false;
  const std::size_t index = inside - expr->operands.begin();
  if (index > 0 && (expr->kind == ExprKind::kSelect || expr->text == "&&" || expr->text == "||"))
    return false;
  const bool is_printing =
      is_top && index == 0 && is_call(expr) && expr->callee != nullptr && expr->callee->is_constant;
  for (const ExprPtr& other : expr->operands) {
    const bool may_interfere =
        is_quiet(declaration.value)
            ? fixes_order(declaration.value) && (fixes_order(other) || copies_handle(other))
            : other->kind != ExprKind::kLiteral && !is_printing;
    if (other != *inside && may_interfere) return false;
  }
  if (expr->kind == ExprKind::kAddressOf || (is_place(expr) && !is_pointer(temporary->type))) return false;
  if ((*inside)->kind != ExprKind::kAddressOf || (*inside)->operands[0]->variable != temporary)
    return can_hold(*inside, declaration, false);
  if (!is_call(expr) || holds_pointers(expr->type)) return false;
  const Variable* parameter = expr->callee != nullptr && index < expr->callee->parameters.size()
                                  ? expr->callee->parameters[index]
                                  : nullptr;
  return parameter != nullptr && parameter->is_reference && parameter->type->const_element;
}

bool fold_into(Statement& next, const Statement& declaration, const Counts& counts) {
  const Variable* temporary = declaration.variable;
  if (declaration.kind != StatementKind::kDeclare || !temporary->is_temporary || !declaration.value ||
      !declaration.op.empty())
    return false;
  const auto count = counts.find(temporary);
  if (count == counts.end() || count->second != 1 || !next.value || next.kind == StatementKind::kLoop ||
      next.kind == StatementKind::kSwap || next.op == "&")
    return false;
  const ExprPtr& start = declaration.value;
  if (!(is_call(start) || start->kind == ExprKind::kConstruct || start->kind == ExprKind::kFill) ||
      is_c_array(start->type) || !can_hold(next.value, declaration, true))
    return false;
  if (!is_quiet(start) && next.target && next.target->variable == nullptr &&
      !equal(next.value, use(temporary)) && next.value->kind != ExprKind::kMove)
    return false;
  if (is_quiet(start) && !is_quiet(next.value) && !is_call(next.value)) return false;
  next.value = rewrite(next.value, [&](const ExprPtr& node) {
    const bool is_it = node->variable == temporary ||
                       (node->kind == ExprKind::kMove && node->operands[0]->variable == temporary);
    return is_it ? start : nullptr;
  });
  return true;
}

// An exit from a scope that would end there anyway.
void drop_final_exits(Block& block, int label) {
  if (block.empty()) return;
  Statement& last = block.back();
  if (last.kind == StatementKind::kExit && last.label == label) {
    block.pop_back();
  } else if (last.kind != StatementKind::kLoop) {
    drop_final_exits(last.body, label);
    drop_final_exits(last.otherwise, label);
  }
}

bool is_plain_scope(Statement& scope) {
  if (scope.kind == StatementKind::kReached) return true;
  if (scope.kind != StatementKind::kScope || scope.label == 0) return false;
  drop_final_exits(scope.body, scope.label);
  bool is_target = false;
  for_each_statement(scope.body, [&](const Statement& inner) {
    is_target |= inner.kind == StatementKind::kExit && inner.label == scope.label;
  });
  return !is_target;
}

// `a = a`, or a part of a construction that C++ has already done.
bool is_redundant(const Statement& statement, const Function& function) {
  // The call of cudaMalloc in front of it has set the pointer.
  if (statement.kind == StatementKind::kAssign && is_call(statement.value) &&
      statement.value->callee != nullptr && statement.value->callee->allocates &&
      statement.value->callee->intrinsic != Intrinsic::kNone)
    return true;
  if (statement.kind == StatementKind::kAssign && statement.op == "=" &&
      statement.target->variable != nullptr && equal(statement.target, statement.value))
    return true;
  if (statement.kind == StatementKind::kAssign)
    return statement.target->field != nullptr && statement.target->field->is_reference;
  const Function* callee = statement.kind == StatementKind::kEvaluate ? statement.value->callee : nullptr;
  return callee != nullptr && callee->is_constructor && !callee->is_derived && !function.is_constructor;
}

}  // namespace

bool copies_handle(const ExprPtr& value) {
  if (!holds_handles(value->type) || value->kind == ExprKind::kMove || is_call(value)) return false;
  return is_place(value) || std::ranges::any_of(value->operands, copies_handle);
}

std::shared_ptr<const Origin> without_comment(const std::shared_ptr<const Origin>& origin) {
  return origin ? std::make_shared<Origin>(Origin{"", origin->where}) : nullptr;
}

void tidy_forward(Function& function) {
  for_each_block(function.body, [](Block& block) {
    for (Statement& statement : block) statement.origin = without_comment(statement.origin);
  });
  fold_temporaries(function);
}

void fold_temporaries(Function& function) {
  for_each_block(function.body, [&](Block& block) {
    Block out;
    for (Statement& statement : block) {
      if (is_plain_scope(statement)) {
        append(out, std::move(statement.body));
      } else if (!is_redundant(statement, function)) {
        out.push_back(std::move(statement));
      }
    }
    block = std::move(out);
  });
  remove_unused(function);
  const Counts counts = count_mentions(function.body);
  for_each_block(function.body, [&](Block& block) {
    Block out;
    for (Statement& statement : block) {
      while (!out.empty() && fold_into(statement, out.back(), counts)) out.pop_back();
      out.push_back(std::move(statement));
    }
    block = std::move(out);
  });
}

}  // namespace adtool::transform
