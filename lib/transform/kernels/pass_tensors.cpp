// Finds the tensors behind the pointers that a function gives to its kernels.
#include <algorithm>

#include "transform/kernels/backward_kernel.h"
#include "transform/kernels/flatten.h"
#include "transform/kernels/launches.h"

namespace adtool::transform::kernels {

using namespace ir;

namespace {

constexpr int kDeepestWrapper = 16;

bool is_tensor_cast(const ExprPtr& expr) {
  return expr->kind == ExprKind::kCast && is_pointer(expr->operands[0]->type) &&
         is_handle(expr->operands[0]->type->element) && expr->text.find('$') != std::string::npos;
}

// The call of `data`, or its cast, that the pointer starts from.
ExprPtr data_in(const ExprPtr& pointer) {
  if (!pointer || !is_pointer(pointer->type)) return nullptr;
  if (intrinsic_of(pointer) == Intrinsic::kTensorData || is_tensor_cast(pointer)) return pointer;
  return pointer->kind == ExprKind::kCast || pointer->kind == ExprKind::kBinary
             ? data_in(pointer->operands[0])
             : nullptr;
}

bool has_data(const ExprPtr& pointer) {
  return data_in(pointer) != nullptr;
}

// Puts the expression of each pointer variable into a tensor where the variable is used.
void substitute_pointers(Function& function) {
  const Constants constants = constants_of(function.body);
  Variables assigned;
  Variables counters;  // they only change in the heads of their loops
  for_each_statement(function.body, [&](const Statement& each) {
    const auto changes = [&](const Statement& inner) {
      return std::ranges::count(changed_variables(inner), each.variable) > 0;
    };
    if (each.kind == StatementKind::kLoop && std::ranges::none_of(each.body, changes))
      counters.insert(each.variable);
    if (each.kind != StatementKind::kLoop && each.target && !counters.contains(base_of(each.target)))
      assigned.insert(base_of(each.target));
  });
  std::map<const Variable*, ExprPtr> known;
  const Rewrite replace = [&](const ExprPtr& node) {
    return known.contains(node->variable) ? known.at(node->variable) : nullptr;
  };
  for_each_statement(function.body, [&](const Statement& each) {
    if (each.kind != StatementKind::kDeclare || !constants.contains(each.variable)) return;
    const ExprPtr value = rewrite(each.value, replace);
    if (data_in(value) && !mentions_any(value, assigned)) known[each.variable] = value;
  });
  for_each_block(function.body, [&](Block& block) {
    std::erase_if(block, [&](const Statement& each) { return known.contains(each.variable); });
  });
  rewrite(function.body, replace);
}

// Copies in the functions that take a tensor's data only to launch kernels on it.
bool inline_wrappers(Module& module, Function& function) {
  bool has_changed = false;
  for_each_block(function.body, [&](Block& block) {
    Block out;
    for (Statement& each : block) {
      const ExprPtr call = is_compound(each) ? nullptr : each.value;
      if (!is_call(call) || !call->callee->uses_device || call->callee->intrinsic != Intrinsic::kNone ||
          std::ranges::none_of(call->operands, has_data)) {
        out.push_back(std::move(each));
        continue;
      }
      each.value = nullptr;
      Block body = inlined(module, call, each.value);
      for (Statement& inner : body) inner.origin = inner.origin ? inner.origin : each.origin;
      append(out, std::move(body));
      if (each.kind != StatementKind::kEvaluate || (is_call(each.value))) out.push_back(std::move(each));
      has_changed = true;
    }
    block = std::move(out);
  });
  return has_changed;
}

// Whether the statement, without those inside it, may make another handle of the tensor.
bool may_share(const Statement& statement, const Variable* tensor) {
  int uses = 0;
  for (const ExprPtr& expr : {statement.target, statement.value}) {
    for_each_node(expr, [&](const ExprPtr& node) {
      const bool only_looks = is_tensor_cast(node) || intrinsic_of(node) == Intrinsic::kTensorData ||
                              (is_call(node) && node->callee->is_constant && node->callee->scope == "ad" &&
                               (!is_handle(node->type) || node->callee->name.ends_with("_like")));
      uses += node->variable == tensor ? 1 : 0;
      if (only_looks && !node->operands.empty() && is_pointer(node->operands[0]->type) &&
          deref(node->operands[0])->variable == tensor)
        --uses;
    });
  }
  return uses > 0;
}

bool is_fresh(const Function& function, const Outline& outline, const ExprPtr& tensor,
              const Statement& launch) {
  static const std::set<std::string> factories = {
      "empty", "zeros", "ones", "full", "empty_like", "zeros_like", "ones_like", "full_like", "clone"};
  const Statement* declared = outline.declaration(tensor->variable);
  if (declared == nullptr || !is_call(declared->value) || declared->value->callee->scope != "ad" ||
      !factories.contains(declared->value->callee->name))
    return false;
  const Statement* outermost = &launch;
  for (const Statement* each = &launch; outline[each].block != outline[declared].block;) {
    each = outline[each].parent;
    if (each->kind == StatementKind::kLoop) outermost = each;
  }
  bool is_shared = false;
  for_each_statement(function.body, [&](const Statement& each) {
    if (outline[&each].order <= outline[&launch].order || outline.is_inside(&each, outermost))
      is_shared = is_shared || may_share(each, tensor->variable);
  });
  return !is_shared;
}

}  // namespace

ExprPtr tensor_in(const ExprPtr& pointer) {
  const ExprPtr data = data_in(pointer);
  return data && is_tensor_cast(data) ? data : nullptr;
}

void pass_tensors(Module& module, Function& function) {
  substitute_pointers(function);
  for (int depth = 0; depth < kDeepestWrapper && inline_wrappers(module, function); ++depth)
    substitute_pointers(function);
  const Outline outline(function.body);
  for_each_block(function.body, [&](Block& block) {
    for (Statement& each : block) {
      if (intrinsic_of(each.value) != Intrinsic::kLaunch ||
          std::ranges::none_of(each.value->operands, has_data))
        continue;
      const Effects effects = effects_of(module, *each.value->callee->launched);
      std::vector<ExprPtr> operands = each.value->operands;
      for (std::size_t i = kFirstArgument; i < operands.size(); ++i) {
        const ExprPtr data = data_in(operands[i]);
        if (!is_call(data) || !is_place(deref(data->operands[0]))) continue;
        if (effects.stores[i - kFirstArgument] &&
            !is_fresh(function, outline, deref(data->operands[0]), each))
          continue;
        operands[i] = rewrite(operands[i], [&](const ExprPtr& node) {
          return node == data ? cast(data->text, data->type, data->operands[0]) : nullptr;
        });
      }
      each.value = with_operands(each.value, std::move(operands));
    }
  });
}

}  // namespace adtool::transform::kernels
