// A formula that is spread over functions becomes one kernel only if it is first brought into one block.
#include "optimize/context.h"
#include "optimize/operations.h"

namespace adtool::optimize {

using namespace ir;

namespace {

constexpr std::size_t kLongestHelper = 48;

bool is_element_wise(const Statement& statement) {
  const ExprPtr call = own_call(statement);
  return call && operation_of(call) && (!statement.target || statement.target->variable != nullptr);
}

// Straight-line code that does nothing with tensors but name them and apply such operators.
bool is_helper(const Function& function) {
  const auto is_simple = [](const Statement& each) {
    const bool only_names = each.kind == StatementKind::kDeclare && !each.variable->is_static &&
                            !each.variable->type->has_destructor &&
                            !any_node(each.value, [](const ExprPtr& node) {
                              return is_call(node) && (holds_handles(node->type) || !is_pure(node));
                            });
    const bool returns_name = each.kind == StatementKind::kReturn && !any_node(each.value, is_call);
    return only_names || returns_name || is_element_wise(each);
  };
  // The mark on a parameter would be lost.
  const auto is_input = [](const Variable* each) {
    return !each->is_constant &&
           (each->is_reference ? each->type->const_element : !holds_pointers(each->type));
  };
  return function.is_transparent() && !function.is_checkpointed && is_handle(function.result) &&
         !function.body.empty() && function.body.size() <= kLongestHelper &&
         function.body.back().kind == StatementKind::kReturn &&
         std::ranges::count(function.body, StatementKind::kReturn, &Statement::kind) == 1 &&
         std::ranges::all_of(function.body, is_simple) && std::ranges::all_of(function.parameters, is_input);
}

bool calls_helper(const Statement& statement) {
  const ExprPtr call = own_call(statement);
  const auto is_plain = [](const ExprPtr& operand) {
    return operand->kind == ExprKind::kAddressOf
               ? is_place(operand->operands[0]) && is_pure(operand)
               : !any_node(operand, [](const ExprPtr& node) { return is_call(node) && !is_pure(node); });
  };
  return call && call->callee != nullptr && is_helper(*call->callee) &&
         std::ranges::all_of(call->operands, is_plain);
}

Block expanded(Module& module, const Statement& statement) {
  const Function& helper = *statement.value->callee;
  Block out;
  std::map<const Variable*, ExprPtr> replaced;
  for (std::size_t i = 0; i < helper.parameters.size(); ++i) {
    const Variable* parameter = helper.parameters[i];
    const ExprPtr& operand = statement.value->operands[i];
    const bool is_number = !parameter->is_reference && parameter->type->is_trivial &&
                           operand->kind == ExprKind::kLiteral && operand->type == parameter->type &&
                           !find_exposed(helper.body).contains(parameter) &&
                           std::ranges::none_of(helper.body, [&](const Statement& each) {
                             return each.target && mentions(each.target, parameter);
                           });
    if (!parameter->is_reference && !is_number) {
      out.push_back(declare(module.temporary(parameter->name, parameter->type), operand));
      out.back().origin = statement.origin;
    }
    replaced[parameter] = parameter->is_reference || is_number ? operand : use(out.back().variable);
  }
  for (Statement& each : copy_of(module, helper.body, replaced)) {
    if (each.kind == StatementKind::kReturn) {
      const ExprPtr result = each.value->kind == ExprKind::kMove ? each.value->operands[0] : each.value;
      each = statement;
      each.value = result;
    }
    each.origin = statement.origin;
    out.push_back(std::move(each));
  }
  return out;
}

}  // namespace

void inline_helpers(Context& context, Function& function) {
  for_each_block(function.body, [&](Block& block) {
    std::vector<bool> is_call_of_helper;
    std::set<const Variable*> made;
    Mentions taken;
    for (const Statement& statement : block) {
      is_call_of_helper.push_back(calls_helper(statement));
      if (!is_call_of_helper.back() && !is_element_wise(statement)) continue;
      if (const ExprPtr to = destination(statement)) made.insert(to->variable);
      count_mentions(evaluate(statement.value), taken);
    }
    made.erase(nullptr);
    Block out;
    for (std::size_t i = 0; i < block.size(); ++i) {
      const ExprPtr to = is_call_of_helper[i] ? destination(block[i]) : nullptr;
      const bool has_neighbour =
          is_call_of_helper[i] &&
          ((to && taken.contains(to->variable)) ||
           any_node(block[i].value, [&](const ExprPtr& node) { return made.contains(node->variable); }));
      append(out, has_neighbour ? expanded(context.module, block[i]) : Block{std::move(block[i])});
    }
    block = std::move(out);
  });
}

}  // namespace adtool::optimize
