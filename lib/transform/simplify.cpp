#include "adtool/transform/simplify.h"

#include <algorithm>
#include <ranges>
#include <set>

#include "adtool/analysis/timeline.h"
#include "transform/group_exits.h"
#include "transform/tidy.h"

namespace adtool::transform {

using namespace ir;

namespace {

// The adjoint of a parameter is the caller's, so one that changes needs a local variable with its own. A
// tensor always gets one, because its terms are summed before they join the caller's, and sums do not
// associate.
void copy_parameters(Module& module, Function& function) {
  const std::set<const Variable*> written = possibly_written(function.body);
  Block copies;
  for (const Variable*& parameter : function.parameters) {
    if (parameter->is_reference || (parameter->is_copied && parameter->name.rfind("d_", 0) != 0) ||
        !reaches_reals(parameter->type))
      continue;
    if (is_small(parameter->type) && !written.contains(parameter)) continue;
    Variable* copy = module.add(*parameter);
    copy->storage = Storage::kLocal;
    copy->is_restrict = false;
    Variable* given = module.add(*parameter);
    given->is_const = false;
    given->is_users = false;
    given->is_copied = true;
    rewrite(function.body,
            [&](const ExprPtr& node) { return node->variable == parameter ? use(copy) : nullptr; });
    copies.push_back(declare(copy, moved(use(given))));
    parameter = given;
  }
  function.body.insert(function.body.begin(), copies.begin(), copies.end());
}

bool is_trivial_arm(const ExprPtr& arm) {
  return !any_node(arm, [](const ExprPtr& node) {
    const bool is_reference = node->kind == ExprKind::kDeref && node->operands[0]->variable != nullptr &&
                              node->operands[0]->variable->is_reference;
    return is_call(node) || node->kind == ExprKind::kElement || node->kind == ExprKind::kMove ||
           (node->kind == ExprKind::kDeref && !is_reference) || node->text == "/" || node->text == "%" ||
           (node->field != nullptr && !node->field->access.empty());
  });
}

// Each factor's derivative repeats the factors before it, so the cost of one expression grows as a power of
// its height.
constexpr int kTallest = 32;

bool is_taller(const ExprPtr& expr, int height) {
  return height == 0 || std::ranges::any_of(expr->operands, [&](const ExprPtr& operand) {
           return is_taller(operand, height - 1);
         });
}

// Values are saved in front of the statement that reads them, where an untaken arm must not be evaluated.
class Splitter {
 public:
  explicit Splitter(Module& module) : module_(module) {}

  void statement(Statement each, Block& out) {
    origin_ = each.origin;
    is_static_ = each.variable != nullptr && each.variable->is_static;
    const bool is_simple = !is_compound(each) && each.value;
    if (is_simple && is_choice(each.value) &&
        (each.kind == StatementKind::kReturn || each.kind == StatementKind::kAssign)) {
      Statement choice = branch(each.value->operands[0], {});
      choice.origin = origin_;
      for (const int arm : {1, 2}) {
        Statement taken = each;
        taken.value = each.value->operands[arm];
        statement(std::move(taken), arm == 1 ? choice.body : choice.otherwise);
      }
      out.push_back(std::move(choice));
      return;
    }
    if (is_simple) each.value = value(each.value, out);
    const bool drops_result = each.kind == StatementKind::kEvaluate && holds_reals(each.value->type) &&
                              (each.value->callee->has_body || each.value->callee->has_rule());
    if (drops_result) {
      each.kind = StatementKind::kDeclare;
      each.variable = module_.temporary(describe(each.value), each.value->type);
    }
    out.push_back(std::move(each));
  }

 private:
  static bool is_choice(const ExprPtr& expr) {
    return expr->kind == ExprKind::kSelect && holds_reals(expr->type) &&
           !(is_trivial_arm(expr->operands[1]) && is_trivial_arm(expr->operands[2]));
  }

  ExprPtr hold(const std::string& name, const ExprPtr& start, const Type* type, Block& out) {
    out.push_back(declare(module_.temporary(name, type), start));
    out.back().origin = origin_;
    return use(out.back().variable);
  }

  ExprPtr value(const ExprPtr& expr, Block& out) {
    if (is_choice(expr) && expr->type->is_default_constructible) {
      const ExprPtr chosen = hold("chosen", nullptr, expr->type, out);
      Statement choice = assign(chosen, expr);
      choice.origin = origin_;
      statement(std::move(choice), out);
      return moved(chosen);
    }
    const bool is_looked_into = is_call(expr) && (expr->callee->has_body || expr->callee->has_rule());
    if (is_place(expr) || expr->kind == ExprKind::kSelect || !(reaches_reals(expr->type) || is_looked_into))
      return expr;
    std::vector<ExprPtr> operands;
    for (const ExprPtr& operand : expr->operands) {
      ExprPtr lowered = value(operand, out);
      const bool is_cut =
          is_real(lowered->type) && !is_place(lowered) && !is_static_ && is_taller(lowered, kTallest);
      operands.push_back(is_cut ? hold("part", lowered, lowered->type, out) : std::move(lowered));
    }
    // C++ copies arguments in an order of its own, and the order decides how adjoints are summed.
    if (is_looked_into && std::ranges::count_if(operands, copies_handle) > 1) {
      for (ExprPtr& operand : operands) {
        if (copies_handle(operand))
          operand = moved(hold(describe(operand) + "_copy", operand, operand->type, out));
      }
    }
    return with_operands(expr, std::move(operands));
  }

  Module& module_;
  std::shared_ptr<const Origin> origin_;
  bool is_static_ = false;
};

// The backward pass reverses the rest of a block only if the forward pass got there.
void guard_rests(Block& block) {
  Block rest;  // backwards
  for (Statement& statement : std::views::reverse(block)) {
    if (!rest.empty() && analysis::may_exit(statement)) {
      Block guarded(std::make_move_iterator(rest.rbegin()), std::make_move_iterator(rest.rend()));
      rest.clear();
      Statement* choice = &statement;
      // Down an else-if chain, to the one branch that can go on.
      while (choice->kind == StatementKind::kIf && always_exits(choice->body) &&
             choice->otherwise.size() == 1 && choice->otherwise[0].kind == StatementKind::kIf &&
             always_exits(choice->otherwise[0].body)) {
        choice = choice->otherwise.data();
      }
      const auto goes_on = [](const Block& arm) { return std::ranges::none_of(arm, analysis::may_exit); };
      const bool is_if = choice->kind == StatementKind::kIf;
      if (is_if && always_exits(choice->body) && goes_on(choice->otherwise)) {
        if (choice == &statement && choice->otherwise.empty()) choice->op = "flat";
        append(choice->otherwise, std::move(guarded));
      } else if (is_if && always_exits(choice->otherwise) && goes_on(choice->body)) {
        append(choice->body, std::move(guarded));
      } else if (is_compound(statement)) {
        const bool is_guarded = guarded.size() == 1 && guarded[0].kind == StatementKind::kReached;
        rest.push_back(is_guarded ? std::move(guarded[0])
                                  : Statement{.kind = StatementKind::kReached, .body = std::move(guarded)});
      }
    }
    rest.push_back(std::move(statement));
  }
  block.assign(std::make_move_iterator(rest.rbegin()), std::make_move_iterator(rest.rend()));
}

}  // namespace

std::set<const Variable*> possibly_written(const Block& block) {
  std::set<const Variable*> written;
  std::set<const Expr*> only_read;
  for_each_statement(block, [&](const Statement& statement) {
    if (statement.target && statement.kind != StatementKind::kLoop)
      written.insert(root_variable(statement.target));
    if (statement.kind == StatementKind::kSwap) written.insert(root_variable(statement.value));
    for (const ExprPtr& expr : {statement.target, statement.value}) {
      for_each_node(expr, [&](const ExprPtr& node) {
        for (std::size_t i = 0;
             is_call(node) && i < std::min(node->operands.size(), node->callee->parameters.size()); ++i) {
          if (node->callee->parameters[i]->type->const_element) only_read.insert(node->operands[i].get());
        }
        const bool is_exposed = node->kind == ExprKind::kAddressOf && !node->type->const_element &&
                                !only_read.contains(node.get());
        if (is_exposed || node->kind == ExprKind::kMove) written.insert(root_variable(node->operands[0]));
      });
    }
  });
  return written;
}

void simplify(Module& module, Function& function) {
  copy_parameters(module, function);
  for_each_block(function.body, [&](Block& block) {
    Block split;
    for (Statement& statement : block) Splitter(module).statement(std::move(statement), split);
    block = std::move(split);
    group_exits(module, block, guard_rests);
    guard_rests(block);
  });
}

}  // namespace adtool::transform
