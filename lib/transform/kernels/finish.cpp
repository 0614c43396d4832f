#include "transform/kernels/finish.h"

#include <algorithm>

#include "transform/kernels/prune.h"
#include "transform/tidy.h"

namespace adtool::transform::kernels {

using namespace ir;

namespace {

// A scope keeps a second declaration of a variable apart from the first.
void open_scopes(Block& block) {
  std::map<const Variable*, int> declarations;
  for_each_statement(block, [&](const Statement& each) { ++declarations[each.variable]; });
  Block out;
  for (Statement& each : block) {
    std::map<const Variable*, int> own;
    for_each_statement(each.body, [&](const Statement& inner) { ++own[inner.variable]; });
    const auto is_twice = [&](const Statement& inner) {
      return inner.kind == StatementKind::kDeclare && declarations[inner.variable] > own[inner.variable];
    };
    const bool is_open = each.kind == StatementKind::kScope &&
                         (&each == &block.back() || std::ranges::none_of(each.body, is_twice));
    append(out, is_open ? std::move(each.body) : Block{std::move(each)});
  }
  block = std::move(out);
}

// `const float d_x_i = term; d_x[i] += d_x_i;` and `float d_new = d_y[i]; d_x += d_new;`
void fold_single_uses(Block& block) {
  for (std::size_t i = 0; i + 1 < block.size(); ++i) {
    const Statement& held = block[i];
    Statement& next = block[i + 1];
    if (held.kind != StatementKind::kDeclare || !held.value || held.variable->is_users ||
        held.variable->is_temporary || !is_real(held.variable->type) || next.kind != StatementKind::kAssign ||
        next.value->variable != held.variable || next.target->type != held.variable->type ||
        std::any_of(block.begin() + static_cast<std::ptrdiff_t>(i) + 2, block.end(),
                    [&](const Statement& later) { return mentions(later, held.variable); }))
      continue;
    next.value = held.value;
    next.origin = held.origin;
    if (next.remark.empty()) next.remark = held.remark;
    block.erase(block.begin() + static_cast<std::ptrdiff_t>(i));
  }
}

// `const float d_new_y = d_y[i]; d_y[i] = 0;`
void take_seeds(Block& block) {
  for (std::size_t i = 0; i + 1 < block.size(); ++i) {
    Statement& held = block[i];
    const Statement& next = block[i + 1];
    if (held.kind != StatementKind::kDeclare || !held.value || held.variable->is_users ||
        !held.variable->name.starts_with("d_new_") || next.kind != StatementKind::kAssign || next.op != "=" ||
        !is_memory(next.target) || base_of(next.target)->is_shared || is_c_array(next.target->type) ||
        any_node(next.value, [](const ExprPtr& node) { return node->variable != nullptr; }))
      continue;
    const bool is_widened = held.value->kind == ExprKind::kCast;
    if (!equal(is_widened ? held.value->operands[0] : held.value, next.target)) continue;
    const ExprPtr taken = helper("take", next.target->type, "r", {address_of(next.target)});
    held.value = is_widened ? with_operands(held.value, {taken}) : taken;
    block.erase(block.begin() + static_cast<std::ptrdiff_t>(i) + 1);
  }
}

void spell_out(Block& block) {
  Block out;
  for (Statement& each : block) {
    const ExprPtr to = destination(each);
    if (each.kind == StatementKind::kAssign && each.is_atomic) {
      const ExprPtr term = as_type(to->type, each.op == "-=" ? unary("-", each.value) : each.value);
      each = {.value = helper("atomicAdd", void_type(), "av", {address_of(to), term}),
              .origin = each.origin,
              .remark = each.remark};
    } else if (to && is_c_array(to->type) && each.value && (each.target || is_place(each.value))) {
      if (!each.target) out.push_back(declare(each.variable));
      each = {
          .value = helper("assign<" + spell(to->type) + '>', void_type(), "rv", {address_of(to), each.value}),
          .origin = each.origin};
    }
    out.push_back(std::move(each));
  }
  block = std::move(out);
}

}  // namespace

const Type* offset_type() {
  static const Type type{.kind = TypeKind::kDiscrete,
                         .spelling = "std::ptrdiff_t",
                         .global_spelling = "std::ptrdiff_t",
                         .name = "ptrdiff_t",
                         .bytes = sizeof(std::ptrdiff_t)};
  return &type;
}

void finish(const Memories& memories, const Variables& exchanged, Block& code) {
  // The pruner takes a declaration of shared memory for a mark.
  const auto end = std::ranges::find_if(code, [](const Statement& each) {
    return each.kind != StatementKind::kDeclare || !each.variable->is_shared;
  });
  Block declarations(code.begin(), end);
  code.erase(code.begin(), end);
  for_each_block(code, open_scopes);
  prune_barriers(memories, exchanged, code);
  code.insert(code.begin(), declarations.begin(), declarations.end());
}

void add_to_copies(Block& code, const Memories& memories, const Variable* adjoint, const Variable* copies) {
  for_each_block(code, [&](Block& block) {
    for (Statement& each : block) {
      if (each.kind != StatementKind::kEvaluate || !is_call(each.value)) continue;
      const std::string name = each.value->text.substr(0, each.value->text.find('('));
      if (name != "atomicAdd" && name != "ad::cuda::add_warp" && name != "ad::cuda::add_block") continue;
      const ExprPtr to = each.value->operands[0];
      if (memories.of(deref(to)) != memories.of(adjoint) || to->type->element != adjoint->type->element)
        continue;
      each.value =
          helper(name, void_type(), "v",
                 {helper(".of", to->type, "ra", {address_of(use(copies)), to}), each.value->operands[1]});
    }
  });
}

void tidy_kernel(Function& kernel, const Memories& memories) {
  sink_zeros(kernel.body);
  for_each_block(kernel.body, fold_single_uses);
  for_each_block(kernel.body, take_seeds);
  for_each_block(kernel.body, spell_out);
  mark_constants(kernel);
  for_each_block(kernel.body, [&](Block& block) {
    for (Statement& each : block) {
      if (each.kind != StatementKind::kDeclare) continue;
      if (!is_pointer(each.variable->type) && memories.is_cast(each.variable))
        const_cast<Variable*>(each.variable)->is_aligned = true;
      if (is_dynamic_shared(each.variable)) const_cast<Variable*>(each.variable)->is_aligned = false;
    }
  });
}

}  // namespace adtool::transform::kernels
