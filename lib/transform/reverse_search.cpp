// A loop that only keeps the best of its candidates, as for a maximum, saves which one that was.
#include <algorithm>

#include "transform/formula.h"
#include "transform/reverse.h"

namespace adtool::transform {

using namespace ir;

namespace {

// `if (condition) best = candidate;`
struct Choice {
  ExprPtr candidate;
  ExprPtr condition = {};  // null if the source has an `if`
};

// When the rule of `call` passes the adjoint on to this operand whole; otherwise it passes on nothing.
ExprPtr when_chosen(const ExprPtr& call, std::size_t index) {
  const ExprPtr adjoint = literal(call->type, "d_result");
  const ExprPtr term = chain(call, index, adjoint, call, [](const ExprPtr& value) { return value; });
  if (!term || term->kind != ExprKind::kSelect) return nullptr;
  const std::vector<ExprPtr>& parts = term->operands;
  if (parts[1] == adjoint && is_zero(parts[2])) return parts[0];
  return parts[2] == adjoint && is_zero(parts[1]) ? unary("!", parts[0]) : nullptr;
}

Choice choice_in(const Statement& statement) {
  const ExprPtr& value = statement.value;
  const bool is_select = value->kind == ExprKind::kSelect;
  if (!is_select && !(is_call(value) && value->callee->is_formula() && value->operands.size() == 2))
    return {value};
  const std::size_t first = is_select ? 1 : 0;
  const std::size_t other = equal(value->operands[first], statement.target) ? first + 1 : first;
  const std::size_t own = 2 * first + 1 - other;
  if (!equal(value->operands[own], statement.target)) return {value};
  const ExprPtr condition = !is_select   ? when_chosen(value, other)
                            : other == 1 ? value->operands[0]
                                         : unary("!", value->operands[0]);
  if (!condition || (!is_select && !equal(unary("!", condition), when_chosen(value, own)))) return {value};
  return {value->operands[other], condition};
}

}  // namespace

std::optional<Block> Reverser::search(const Statement& source) {
  std::map<const Variable*, ExprPtr> values;
  const auto expanded = [&](const ExprPtr& expr) {
    return rewrite(expr, [&](const ExprPtr& node) {
      return values.contains(node->variable) ? values.at(node->variable) : nullptr;
    });
  };
  std::vector<const Statement*> active;
  bool is_plain = true;
  for_each_statement(source.body, [&](const Statement& each) {
    const ExprPtr to = destination(each);
    is_plain = is_plain && is_pure(each.value) &&
               (each.kind == StatementKind::kIf ||
                (to && to->variable != nullptr && is_small(to->type) && !is_sequence(to->type)));
    if (!is_plain || !to) return;
    if (each.kind == StatementKind::kDeclare && instance_.timeline.is_fixed(each.variable) &&
        values.size() < 4) {
      values[each.variable] = expanded(each.value);
    } else if (instance_.is_active(to)) {
      active.push_back(&each);
    }
  });
  if (!is_plain || active.size() != 1 || active[0]->op != "=" || !is_real(active[0]->target->type))
    return std::nullopt;
  const Statement& assignment = *active[0];
  const Choice choice = choice_in(assignment);
  const ExprPtr candidate = expanded(choice.candidate);
  const auto is_unsteady = [&](const ExprPtr& node) {
    const bool rounds = node->kind == ExprKind::kCast && is_real(node->operands[0]->type);
    if (is_call(node) || node->kind == ExprKind::kSelect || node->type == bool_type() || rounds) return true;
    return node->variable != source.variable && is_place(node) && !holds_reals(node->type) &&
           availability_.is_written_in(instance_.memory.reads(node), &source);
  };
  if (!is_place(candidate) || candidate->variable != nullptr || !instance_.is_active(candidate) ||
      !availability_.is_static(address_of(candidate)) || any_node(candidate, is_unsteady) ||
      availability_.is_written_in(instance_.memory.places(candidate), &source))
    return std::nullopt;

  const std::string name = assignment.target->variable->name;
  const ExprPtr found = slot(source, name + "_changed", bool_type(), "whether the loop chose a candidate",
                             literal(bool_type(), "false"));
  const ExprPtr position = slot(source, name + '_' + source.variable->name, source.variable->type,
                                "the last candidate that the loop chose", zero(source.variable->type));
  Block noted = {assign(found, literal(bool_type(), "true")), assign(position, use(source.variable))};
  append(edits_.around[&assignment].before,
         choice.condition ? Block{branch(choice.condition, std::move(noted))} : std::move(noted));

  const Point point{&assignment, false};
  const ExprPtr adjoint = shadows_.adjoint(assignment.target, point);
  Block chosen = {declare(source.variable, position)};
  accumulate(shadows_.adjoint(candidate, point), adjoint, chosen);
  chosen.push_back(assign(adjoint, zero(adjoint->type)));
  for (Statement& each : chosen) each.origin = assignment.origin;
  return Block{branch(found, std::move(chosen))};
}

}  // namespace adtool::transform
