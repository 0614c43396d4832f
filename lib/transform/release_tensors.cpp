#include <algorithm>
#include <ranges>
#include <set>

#include "transform/reverse.h"
#include "transform/tidy.h"

namespace adtool::transform {

using namespace ir;

namespace {

// A local variable, or a field of the saved struct or of a loop's record.
using Holder = std::pair<const Variable*, const Field*>;
using Holders = std::set<Holder>;

class Releaser {
 public:
  explicit Releaser(const Function& function) {
    for (const Variable* parameter : function.parameters) {
      if (parameter->name == "saved" && !parameter->is_users) owned_.insert(parameter);
    }
    for_each_statement(function.body, [&](const Statement& statement) {
      if (statement.kind == StatementKind::kDeclare && !is_pointer(statement.variable->type))
        owned_.insert(statement.variable);
    });
  }

  [[nodiscard]] bool has_work(const Block& body) const {
    return std::ranges::any_of(body,
                               [&](const Statement& statement) { return !mentioned(statement).empty(); });
  }

  void block(Block& statements, Holders& live) {
    Block out;
    for (Statement& statement : std::views::reverse(statements)) {
      for (const ExprPtr& place : visit(statement, live)) {
        out.push_back(assign(place, zero(place->type)));
        out.back().origin = statement.origin;
      }
      out.push_back(std::move(statement));
    }
    statements.assign(std::make_move_iterator(out.rbegin()), std::make_move_iterator(out.rend()));
  }

 private:
  [[nodiscard]] Holder holder(const ExprPtr& place) const {
    ExprPtr whole = place->field != nullptr ? place->operands[0] : place;
    if (place->field != nullptr && whole->kind == ExprKind::kDeref) whole = whole->operands[0];
    const bool is_record_of_saved =
        place->field != nullptr ? place->field->owner->is_generated : !place->type->is_generated;
    return owned_.contains(whole->variable) && is_record_of_saved && holds_handles(place->type)
               ? Holder{whole->variable, place->field}
               : Holder{};
  }

  [[nodiscard]] std::vector<ExprPtr> mentioned(const Statement& statement) const {
    std::vector<ExprPtr> places;
    for_each_node(statement, [&](const ExprPtr& node) {
      if (holder(node).first != nullptr) places.push_back(node);
    });
    return places;
  }

  // Returns what has to be released by a statement of its own afterwards.
  std::vector<ExprPtr> visit(Statement& statement, Holders& live) {
    const std::vector<ExprPtr> places = mentioned(statement);
    std::vector<ExprPtr> released;
    if (statement.kind == StatementKind::kLoop) {
      std::set<const Variable*> inside;
      for_each_statement(statement.body, [&](const Statement& inner) { inside.insert(inner.variable); });
      for (const ExprPtr& place : places) {
        if (!inside.contains(holder(place).first) && live.insert(holder(place)).second &&
            place->field != nullptr)
          released.push_back(place);
      }
      block(statement.body, live);
    } else if (is_compound(statement)) {
      Holders otherwise = live;
      block(statement.body, live);
      block(statement.otherwise, otherwise);
      live.merge(otherwise);
    } else if (statement.kind == StatementKind::kEvaluate) {
      const ExprPtr& call = statement.value;
      std::vector<ExprPtr> operands = call->operands;
      for (std::size_t i = 0; i < operands.size(); ++i) {
        const bool is_by_reference = call->callee != nullptr && i < call->callee->parameters.size() &&
                                     call->callee->parameters[i]->is_reference &&
                                     call->callee->parameters[i]->type->const_element;
        const ExprPtr input = is_by_reference ? deref(operands[i]) : operands[i];
        if (holder(input).first == nullptr || !live.insert(holder(input)).second) continue;
        if (std::ranges::count_if(places,
                                  [&](const ExprPtr& place) { return holder(place) == holder(input); }) > 1) {
          released.push_back(input);
          continue;
        }
        const ExprPtr taken = runtime_function("take", input->type, {address_of(input)});
        operands[i] = is_by_reference ? address_of(taken) : taken;
      }
      statement.value = with_operands(call, std::move(operands));
    }
    for (const ExprPtr& place : places) live.insert(holder(place));
    return released;
  }

  std::set<const Variable*> owned_;
};

}  // namespace

void release_tensors(Function& backward) {
  Releaser releaser(backward);
  Holders live;
  // It reads a statement once for each block around it.
  if (releaser.has_work(backward.body)) releaser.block(backward.body, live);
}

}  // namespace adtool::transform
