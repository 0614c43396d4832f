// Finds the varied variables that no output depends on, so that they get no adjoint.
#include <algorithm>
#include <ranges>

#include "adtool/analysis/activity.h"

namespace adtool::analysis {

using ir::ExprPtr;

void find_useful(Instance& instance) {
  const Memory& memory = instance.memory;
  Locations& pointed_to = instance.pointed_to;
  for (const auto& [cell, held] : memory.contents()) {
    for (const Location* target : held) pointed_to.insert(target->object);
  }
  for (const Location* object : instance.varied) {
    const bool is_plain_local = object->step == Step::kVariable &&
                                object->variable->storage == ir::Storage::kLocal &&
                                !ir::holds_real_pointers(object->type) && !pointed_to.contains(object);
    if (!is_plain_local) instance.active.insert(object);
  }

  const auto need = [&](const Locations& locations) {
    for (const Location* location : locations) {
      if (instance.varied.contains(location->object)) instance.active.insert(location->object);
    }
  };
  const std::function<void(const ExprPtr&)> need_value = [&](const ExprPtr& expr) {
    if (!expr || !ir::reaches_reals(expr->type)) return;
    if (ir::is_pointer(expr->type)) return need(memory.targets(expr));
    if (ir::is_place(expr)) return need(memory.places(expr));
    if (!ir::is_call(expr) || !expr->callee->is_constant) std::ranges::for_each(expr->operands, need_value);
  };
  std::vector<const ir::Statement*> statements;
  ir::for_each_statement(instance.function.body, [&](const ir::Statement& statement) {
    if (!ir::is_compound(statement)) statements.push_back(&statement);
  });
  for (std::size_t before = 0; before != instance.active.size();) {
    before = instance.active.size();
    for (const ir::Statement* statement : std::views::reverse(statements)) {
      const ExprPtr to =
          statement->kind == ir::StatementKind::kDeclare ? ir::destination(*statement) : statement->target;
      const bool is_swap = statement->kind == ir::StatementKind::kSwap;
      const bool is_needed = statement->kind == ir::StatementKind::kReturn ||
                             instance.is_active_call(*statement) ||
                             (to && instance.is_active(memory.places(to))) ||
                             (is_swap && instance.is_active(memory.places(statement->value)));
      if (!is_needed) continue;
      if (to) need(memory.places(to));
      if (ir::is_call(statement->value) && !statement->value->callee->is_constant) {
        std::ranges::for_each(statement->value->operands, need_value);
      } else {
        need_value(statement->value);
      }
    }
  }
}

}  // namespace adtool::analysis
