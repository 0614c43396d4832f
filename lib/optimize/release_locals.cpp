#include <ranges>

#include "optimize/context.h"

namespace adtool::optimize {

using namespace ir;

namespace {

// Letting go of these frees nothing.
const std::set<std::string> kViews = {"reshape",   "view",    "flatten", "unflatten", "squeeze", "unsqueeze",
                                      "transpose", "permute", "expand",  "slice",     "narrow",  "select",
                                      "detach",    "chunk",   "split",   "unbind"};

// The tensors of a block that nothing copies, as the saved struct would.
std::set<const Variable*> find_sole_holders(const Block& block, const std::set<const Variable*>& exposed) {
  std::set<const Variable*> holders;
  for (const Statement& statement : block) {
    if (statement.kind == StatementKind::kDeclare && own_call(statement) &&
        is_handle(statement.variable->type) && !statement.variable->is_const && statement.op.empty() &&
        !exposed.contains(statement.variable) && !kViews.contains(operator_of(statement.value)))
      holders.insert(statement.variable);
    if (statement.value && statement.value->variable != nullptr &&
        !(statement.target && !is_handle(statement.target->type)))
      holders.erase(statement.value->variable);
  }
  return holders;
}

}  // namespace

void release_locals(Function& forward) {
  const std::set<const Variable*> exposed = find_exposed(forward.body);
  for_each_block(forward.body, [&](Block& block) {
    const std::set<const Variable*> holders = find_sole_holders(block, exposed);
    Mentions mentions;
    bool has_later_work = false;
    for (Statement& statement : std::views::reverse(block)) {
      count_mentions(statement, mentions);
      const ExprPtr call = own_call(statement);
      if (call && has_later_work && call->callee != nullptr && !call->callee->has_body &&
          !kViews.contains(operator_of(call))) {
        std::vector<ExprPtr> operands = call->operands;
        for (ExprPtr& operand : operands) {
          const ExprPtr place = operand->kind == ExprKind::kAddressOf ? operand->operands[0] : operand;
          if (place != operand && holders.contains(place->variable) && mentions[place->variable] == 1)
            operand =
                address_of(runtime_call(place->type, "ad::take(" + hole(Hole::kPointee, 0) + ')', {operand}));
        }
        statement.value = with_operands(call, std::move(operands));
      }
      has_later_work = has_later_work || call || is_compound(statement);
    }
  });
}

}  // namespace adtool::optimize
