#include "frontend/scratch.h"

#include <algorithm>
#include <set>

namespace adtool::frontend {

using namespace ir;

namespace {

bool mentions(const Statement& statement, const Variable* variable) {
  bool found = false;
  for_each_node(statement, [&](const ExprPtr& node) { found = found || node->variable == variable; });
  return found;
}

// Follows the statements after the declaration, until all of a place has been written.
class Overwriting {
 public:
  Overwriting(const Variable* variable, ExprPtr place) : variable_(variable), place_(std::move(place)) {}

  bool happens_first(const Statement* from, const Statement* to) {
    for (const Statement* each = from; each != to; ++each) {
      if (!mentions(*each, variable_)) continue;
      if (overwrites(*each)) return true;
      if (!writes_part(*each)) return false;
      if (place_->type->kind == TypeKind::kArray && items_.size() == place_->type->length) return true;
    }
    return false;
  }

 private:
  bool is_fresh(const ExprPtr& value) const { return !value || !ir::mentions(value, variable_); }

  bool is_length(const ExprPtr& given) const {
    const ExprPtr count = without_conversions(given);
    std::int64_t number = 0;
    if (is_vector(place_->type)) return equal(count, size_of(place_)) || (length_ && equal(count, length_));
    return integer_value(count, number) && static_cast<std::size_t>(number) == place_->type->length;
  }

  bool overwrites(const Statement& statement) const {
    const bool is_whole = equal(statement.target, place_) && is_fresh(statement.value);
    if (statement.kind == StatementKind::kAssign) return is_whole && statement.op == "=";
    if (statement.kind == StatementKind::kResize) return is_whole && is_zero(statement.value);
    if (!is_sequence(place_->type)) return false;
    if (statement.kind == StatementKind::kEvaluate) return fills(statement.value);
    return statement.kind == StatementKind::kLoop && sweeps(statement);
  }

  // std::fill over all of it.
  bool fills(const ExprPtr& call) const {
    const ExprPtr first = address_of(element(place_, integer(0)));
    if (call->callee->display != "'std::fill'" || !equal(call->operands[0], first) ||
        !is_fresh(call->operands[2]))
      return false;
    const ExprPtr last = deref(call->operands[1]);
    return last->kind == ExprKind::kElement && equal(last->operands[0], place_) &&
           is_length(last->operands[1]);
  }

  // `for (i = 0; i < length; ++i) place[i] = ...;`
  bool sweeps(const Statement& loop) const {
    std::int64_t step = 0;
    if (loop.variable == nullptr || !is_zero(loop.target) || !loop.value || loop.value->text != "<" ||
        loop.otherwise.size() != 1 || loop.otherwise[0].op != "+=" ||
        loop.otherwise[0].target->variable != loop.variable ||
        !integer_value(loop.otherwise[0].value, step) || step != 1 ||
        without_conversions(loop.value->operands[0])->variable != loop.variable ||
        !is_length(loop.value->operands[1]))
      return false;
    const ExprPtr item = element(place_, use(loop.variable));
    bool is_plain = true;
    int other_uses = 0;
    for_each_statement(loop.body, [&](const Statement& inner) {
      is_plain = is_plain && inner.kind != StatementKind::kExit &&
                 !(inner.target && inner.target->variable == loop.variable);
    });
    for (const Statement& inner : loop.body) {
      for_each_node(inner, [&](const ExprPtr& node) {
        other_uses += (node->variable == variable_ ? 1 : 0) - (equal(node, item) ? 1 : 0);
      });
    }
    return is_plain && other_uses == 0 &&
           Overwriting(variable_, item).happens_first(loop.body.data(), loop.body.data() + loop.body.size());
  }

  bool writes_part(const Statement& statement) {
    if (!statement.target || !is_fresh(statement.value)) return false;
    if (statement.kind == StatementKind::kResize && equal(statement.target, place_)) {
      const auto may_change = [](const ExprPtr& node) {
        return is_call(node) || node->kind == ExprKind::kDeref ||
               (node->variable != nullptr && !node->variable->is_const);
      };
      length_ = any_node(statement.value, may_change) ? nullptr : without_conversions(statement.value);
      return true;
    }
    const ExprPtr& target = statement.target;
    std::int64_t index = 0;
    if (statement.kind != StatementKind::kAssign || statement.op != "=" ||
        target->kind != ExprKind::kElement || !equal(target->operands[0], place_) ||
        !integer_value(target->operands[1], index))
      return false;
    items_.insert(index);
    return true;
  }

  const Variable* variable_;
  ExprPtr place_;
  ExprPtr length_;
  std::set<std::int64_t> items_;
};

bool is_overwritten_first(const Block& block, const Variable* variable) {
  return std::ranges::any_of(block, [&](const Statement& statement) {
    if (statement.variable != variable)
      return is_overwritten_first(statement.body, variable) ||
             is_overwritten_first(statement.otherwise, variable);
    // The first value is only computed once, and may decide the length.
    const bool is_fixed = !any_node(
        statement.value, [](const ExprPtr& node) { return node->variable != nullptr || is_call(node); });
    return is_fixed &&
           Overwriting(variable, use(variable)).happens_first(&statement + 1, block.data() + block.size());
  });
}

// Nothing can tell the value of a counter that is only ever written.
bool is_never_read(const Block& body, const Variable* variable) {
  int reads = 0;
  for (const Statement& statement : body)
    for_each_node(statement, [&](const ExprPtr& node) { reads += node->variable == variable ? 1 : 0; });
  for_each_statement(body, [&](const Statement& statement) {
    reads -= statement.kind == StatementKind::kAssign && statement.target->variable == variable ? 1 : 0;
  });
  return reads == 0 && variable->type->kind == TypeKind::kDiscrete;
}

bool calls(const Block& body, const Function* target, std::set<const Function*>& seen) {
  bool found = false;
  for (const Statement& statement : body) {
    for_each_node(statement, [&](const ExprPtr& node) {
      const Function* callee = node->callee;
      if (found || callee == nullptr || !callee->has_body || !seen.insert(callee).second) return;
      // A function that is still being lowered is a caller of this one.
      found =
          callee == target || (callee->body.empty() && !callee->is_pure) || calls(callee->body, target, seen);
    });
  }
  return found;
}

}  // namespace

bool is_scratch(const Function& function, const Block& body, const Variable* variable) {
  if (variable != nullptr && is_never_read(body, variable)) return true;
  const auto can_take_pointer = [](const Variable* parameter) {
    return is_pointer(parameter->type) && holds_pointers(parameter->type->element);
  };
  bool stores_pointer = false;
  for_each_statement(body, [&](const Statement& statement) {
    const Variable* root = statement.target ? root_variable(statement.target) : nullptr;
    stores_pointer = stores_pointer || (root != nullptr && root->storage == Storage::kGlobal &&
                                        holds_pointers(statement.target->type));
  });
  std::set<const Function*> seen;
  return variable != nullptr && !holds_pointers(function.result) && !stores_pointer &&
         std::ranges::none_of(function.parameters, can_take_pointer) && !calls(body, &function, seen) &&
         is_overwritten_first(body, variable);
}

}  // namespace adtool::frontend
