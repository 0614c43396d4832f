// Afterwards each of a thread's variables has one name, so that a statement shows what it changes.
#include <algorithm>

#include "adtool/analysis/accesses.h"
#include "transform/kernels/flatten.h"

namespace adtool::transform::kernels {

using namespace ir;

namespace {

class Substitution {
 public:
  Substitution(Module& module, const Block& body) : module_(module), outline_(body) {
    for (const Statement& statement : body) {
      for_each_node(statement, [&](const ExprPtr& node) {
        ++whole_uses_[node->variable];
        if (node->kind == ExprKind::kField) --whole_uses_[node->operands[0]->variable];
        if (node->kind == ExprKind::kAddressOf) exposed_.insert(root_variable(node->operands[0]));
      });
    }
  }

  // Returns whether anything was replaced.
  bool run(Block& block) {
    Block out;
    for (Statement& each : block) {
      each.target = replaced(each.target);
      each.value = replaced(each.value);
      if (each.kind == StatementKind::kDeclare && absorb(each, out)) continue;
      run(each.body);
      run(each.otherwise);
      out.push_back(std::move(each));
    }
    block = std::move(out);
    return !variables_.empty() || !split_.empty();
  }

 private:
  [[nodiscard]] ExprPtr replaced(const ExprPtr& expr) const {
    return rewrite(expr, [&](const ExprPtr& node) -> ExprPtr {
      if (const auto found = variables_.find(node->variable); found != variables_.end()) return found->second;
      if (node->kind != ExprKind::kField || !split_.contains(node->operands[0]->variable)) return nullptr;
      return split_.at(node->operands[0]->variable).at(node->field);
    });
  }

  [[nodiscard]] bool is_settled(const Variable* variable) const {
    return !variable->is_shared && outline_.is_fixed(variable) && !exposed_.contains(variable) &&
           !fresh_.contains(variable);
  }

  [[nodiscard]] bool is_plain(const ExprPtr& value) const {
    if (value->kind == ExprKind::kCast && is_pointer(value->type) && value->text.empty())
      return is_plain(value->operands[0]);
    return value->kind == ExprKind::kLiteral || (value->variable != nullptr && is_settled(value->variable));
  }

  // The same address, with each part that may change held in a variable.
  ExprPtr pinned(const ExprPtr& expr, Block& out, bool is_address) {
    const bool is_path =
        is_address || (is_pointer(expr->type) && !is_place(expr) && expr->kind != ExprKind::kSelect);
    if (!is_path) {
      if (is_plain(expr)) return expr;
      out.push_back(
          declare(module_.temporary(is_pointer(expr->type) ? describe(expr) : "index", expr->type), expr));
      fresh_.insert(out.back().variable);
      return use(out.back().variable);
    }
    std::vector<ExprPtr> operands;
    for (const ExprPtr& operand : expr->operands) {
      const bool is_base = operands.empty() && (expr->kind == ExprKind::kAddressOf ||
                                                (is_address && expr->kind != ExprKind::kDeref));
      operands.push_back(pinned(operand, out, is_base));
    }
    return with_operands(expr, std::move(operands));
  }

  void split(const Statement& declaration, Block& out) {
    const ExprPtr& value = declaration.value;
    auto& parts = split_[declaration.variable];
    for (const Field* field : declaration.variable->type->fields) {
      const bool is_given = value && (is_place(value) || std::ranges::count(value->fields, field) > 0);
      Variable* part = module_.temporary(field->name, field->type);
      part->is_reference = field->is_reference && is_given;
      out.push_back(declare(part, is_given ? member(value, field) : nullptr));
      out.back().origin = declaration.origin;
      fresh_.insert(out.back().variable);
      parts[field] = use(out.back().variable);
    }
  }

  bool absorb(const Statement& declaration, Block& out) {
    const Variable* variable = declaration.variable;
    const ExprPtr& value = declaration.value;
    if (is_record(variable->type) && (holds_pointers(variable->type) || variable->type->is_generated)) {
      const bool is_open = !value || is_place(value) || value->kind == ExprKind::kConstruct ||
                           (is_call(value) && value->callee->is_ignored);
      if (whole_uses_[variable] > 0 || !is_open) return false;
      split(declaration, out);
      return true;
    }
    if (!value || !is_settled(variable) || variable->is_constant) return false;
    if (is_pointer(variable->type) && value->kind != ExprKind::kSelect &&
        (variable->is_reference || !points_to_memory(value))) {
      variables_[variable] = pinned(value, out, false);
      return true;
    }
    if (!variable->is_temporary || !is_plain(value) ||
        (value->type != variable->type && !is_pointer(value->type)))
      return false;
    variables_[variable] =
        value->kind == ExprKind::kCast && value->type->element == value->operands[0]->type->element
            ? value->operands[0]
            : value;
    return true;
  }

  Module& module_;
  Outline outline_;  // only asked about variables, since the statements move
  std::map<const Variable*, int> whole_uses_;
  Variables exposed_, fresh_;
  std::map<const Variable*, ExprPtr> variables_;
  std::map<const Variable*, std::map<const Field*, ExprPtr>> split_;
};

}  // namespace

void substitute_aliases(Module& module, Block& body) {
  while (Substitution(module, body).run(body)) {
  }
}

}  // namespace adtool::transform::kernels
