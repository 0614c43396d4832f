#include "adtool/analysis/doubtful.h"

#include <algorithm>
#include <ranges>

namespace adtool::analysis {

using ir::ExprKind;
using ir::ExprPtr;
using ir::StatementKind;

namespace {

bool chooses(const ExprPtr& expr) {
  static const std::set<std::string> choices = {"min", "max", "fmin", "fmax", "clamp"};
  return expr->kind == ExprKind::kSelect ||
         (ir::is_call(expr) && expr->callee->is_formula() && choices.contains(expr->callee->name));
}

// Whether finite operands can give it a value or a derivative that is not finite.
bool is_risky(const ExprPtr& node) {
  static const std::set<std::string> safe = {"sin", "cos", "tanh", "atan", "erf", "abs", "fabs", "fma"};
  if (!ir::is_call(node))
    return node->text == "/" && ir::is_real(node->type) &&
           ir::any_node(node->operands[1], [](auto& n) { return n->variable != nullptr; });
  return !chooses(node) && !node->callee->is_constant && !safe.contains(node->callee->name);
}

class Finder {
 public:
  explicit Finder(const Instance& instance) : instance_(instance) {}

  std::set<const ir::Statement*> run() {
    std::vector<const ir::Statement*> statements;
    std::set<const ir::Statement*> risky;
    Locations tainted;
    ir::for_each_statement(instance_.function.body, [&](const ir::Statement& statement) {
      if (ir::is_compound(statement) || !statement.value) return;
      statements.push_back(&statement);
      const auto is_tainted = [&](const ExprPtr& node) {
        return is_risky(node) || (node->variable != nullptr && tainted.contains(*objects(node).begin()));
      };
      if (!ir::destination(statement) || !ir::is_real(statement.value->type) ||
          !ir::any_node(statement.value, is_tainted))
        return;
      tainted.merge(objects(ir::destination(statement)));
      risky.insert(&statement);
    });
    std::set<const ir::Statement*> found;
    for (const ir::Statement* statement : std::views::reverse(statements)) {
      const ExprPtr to = ir::destination(*statement);
      const Locations written = to ? objects(to) : Locations{};
      const bool is_doubtful = std::ranges::any_of(written, [&](const Location* object) {
        const bool is_number = object->step == Step::kVariable && ir::is_real(object->type);
        return replaced_.contains(object) ||
               (sometimes_.contains(object) && !(is_number && always_.contains(object)));
      });
      if (is_doubtful && risky.contains(statement)) found.insert(statement);
      for (const Location* object : statement->op == "=" ? written : Locations{}) {
        if (is_conditional(*statement, object) &&
            !ir::any_node(statement->value, [&](auto& node) { return ir::equal(node, to); }))
          replaced_.insert(object);
      }
      note_uses(*statement, statement->value, is_doubtful);
    }
    return found;
  }

 private:
  [[nodiscard]] Locations objects(const ExprPtr& place) const {
    Locations found;
    for (const Location* location : instance_.memory.places(place)) found.insert(location->object);
    return found;
  }

  // Whether the statement is in a branch that the object's declaration is not in.
  [[nodiscard]] bool is_conditional(const ir::Statement& statement, const Location* object) const {
    const Timeline& timeline = instance_.timeline;
    const ir::Statement* declared = timeline.declaration(object->variable);
    const ir::Statement* outer = timeline.span(&statement).parent;
    while (outer != nullptr && outer->kind != StatementKind::kIf && outer->kind != StatementKind::kReached)
      outer = timeline.span(outer).parent;
    return outer != nullptr &&
           (declared == nullptr || timeline.span(declared).begin < timeline.span(outer).begin);
  }

  void note_uses(const ir::Statement& statement, const ExprPtr& expr, bool is_doubtful) {
    if (!instance_.is_active(expr)) return;
    if (!ir::is_place(expr)) {
      for (const ExprPtr& operand : expr->operands)
        note_uses(statement, operand, is_doubtful || chooses(expr));
      return;
    }
    for (const Location* object : objects(expr))
      (is_doubtful || is_conditional(statement, object) ? sometimes_ : always_).insert(object);
  }

  const Instance& instance_;
  Locations always_, sometimes_, replaced_;
};

}  // namespace

std::set<const ir::Statement*> find_doubtful(const Instance& instance) {
  return Finder(instance).run();
}

}  // namespace adtool::analysis
