#include <unordered_map>

#include "transform/tidy.h"

namespace adtool::transform {

using namespace ir;

namespace {

// The variable that a declaration or an assignment writes all or part of. A checked index may throw.
const Variable* written_variable(const Statement& statement) {
  const ExprPtr to = destination(statement);
  const auto is_checked = [](const ExprPtr& node) {
    return node->kind == ExprKind::kElement && node->text == "at";
  };
  return to && !any_node(to, is_checked) ? root_variable(to) : nullptr;
}

class Remover {
 public:
  explicit Remover(const Function& function) {
    for (const Statement& statement : function.body) {
      for_each_node(statement, [&](const ExprPtr& node) { ++uses_[node->variable].reads; });
    }
    for (const Variable* parameter : function.parameters)
      uses_[parameter].is_object = !parameter->is_reference;
    for_each_statement(function.body, [&](const Statement& statement) {
      if (statement.kind == StatementKind::kDeclare)
        uses_[statement.variable].is_object = statement.op != "&";
      const Variable* written =
          statement.kind == StatementKind::kAssign ? written_variable(statement) : nullptr;
      if (written == nullptr) return;
      Uses& uses = uses_[written];
      if (!uses.is_object || !written->type->is_trivial) return;
      --uses.reads;
      ++uses.assignments;
    });
  }

  // Returns whether anything went. From the end, so that a chain of unused values goes at once.
  bool sweep(Block& block) {
    bool changed = false;
    std::vector<bool> is_gone(block.size());
    for (std::size_t i = block.size(); i-- > 0;) {
      Statement& statement = block[i];
      if (!is_unused(statement)) continue;
      changed = true;
      if (statement.kind == StatementKind::kAssign) {
        const Variable* written = written_variable(statement);
        --uses_[written].assignments;
        for_each_node(statement.target, [&](const ExprPtr& node) {
          uses_[node->variable].reads -= node->variable != written ? 1 : 0;
        });
      }
      if (must_run(statement.value)) {
        statement = {.kind = StatementKind::kEvaluate, .value = statement.value, .origin = statement.origin};
        continue;
      }
      for_each_node(statement.value, [&](const ExprPtr& node) { --uses_[node->variable].reads; });
      is_gone[i] = true;
    }
    std::erase_if(block, [&](const Statement& statement) { return is_gone[&statement - block.data()]; });
    return changed;
  }

 private:
  struct Uses {
    int reads = 0, assignments = 0;
    bool is_object = false;  // declared here, and no other name for something
  };

  // A forward pass counts as pure, yet fills its saved struct.
  static bool must_run(const ExprPtr& value) {
    if (!is_call(value) || value->text.starts_with("ad::zero")) return false;
    return !is_pure(value) || value->callee->is_derived;
  }

  bool is_unused(const Statement& statement) {
    if (is_compound(statement)) {
      return statement.kind != StatementKind::kLoop && statement.body.empty() &&
             statement.otherwise.empty() && is_pure(statement.value) && !must_run(statement.value);
    }
    const Variable* written = written_variable(statement);
    if (written == nullptr) return false;
    const Variable& variable = *written;
    const Uses& uses = uses_[&variable];
    if (uses.reads > 0) return false;
    if (statement.kind == StatementKind::kAssign) return uses.assignments > 0;
    const bool has_lifetime =
        !variable.type->is_trivial && (variable.is_users || variable.type->has_destructor) && uses.is_object;
    return uses.assignments == 0 && !has_lifetime &&
           (is_call(statement.value) || is_pure(statement.value) || !variable.is_users);
  }

  std::unordered_map<const Variable*, Uses> uses_;
};

}  // namespace

void remove_unused(Function& function) {
  Remover remover(function);
  for (bool changed = true; changed;) {
    changed = false;
    for_each_block(function.body, [&](Block& block) { changed |= remover.sweep(block); });
  }
}

}  // namespace adtool::transform
