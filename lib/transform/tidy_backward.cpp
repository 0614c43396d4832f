#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "transform/tidy.h"

namespace adtool::transform {

using namespace ir;

namespace {

using Variables = std::unordered_set<const Variable*>;

bool is_constant(const ExprPtr& value) {
  return !any_node(value, [](const ExprPtr& node) { return node->variable != nullptr; });
}

// `to = 0; to += term` becomes `to = term`.
bool absorb(Statement& statement, const ExprPtr& to) {
  if (statement.kind != StatementKind::kAssign || !equal(statement.target, to) || !is_real(to->type))
    return false;
  if (any_node(statement.value, [&](const ExprPtr& node) {
        return to->variable != nullptr ? node->variable == to->variable : equal(node, to);
      }))
    return false;
  if (statement.op == "-=") statement.value = unary("-", statement.value);
  statement.op = "=";
  return true;
}

class Sinker {
 public:
  explicit Sinker(const Variables& unaliased) : unaliased_(unaliased) {}

  Block run(Block block) {
    for (Statement& statement : block) {
      if (!put_off(statement)) place(std::move(statement));
    }
    std::vector<std::pair<int, Statement>> rest;
    for (auto& [variable, waiting] : waiting_) {
      if (!declared_.contains(variable)) rest.push_back(std::move(waiting));
    }
    std::ranges::sort(rest, {}, [](auto& waiting) { return waiting.first; });
    for (auto& waiting : rest) out_.push_back(std::move(waiting.second));
    return std::move(out_);
  }

 private:
  // Holds back a zero until something looks at the variable.
  bool put_off(Statement& statement) {
    const ExprPtr to = destination(statement);
    if (!to || to->variable == nullptr || !(statement.op.empty() || statement.op == "=")) return false;
    if (statement.kind == StatementKind::kDeclare) {
      declared_.insert(to->variable);
      if (!to->variable->name.starts_with("d_") || to->variable->is_users || !is_constant(statement.value))
        return false;
    } else if (!unaliased_.contains(to->variable) || !is_zero(statement.value)) {
      return false;
    }
    // A declaration that is still waiting takes the later value.
    waiting_.try_emplace(to->variable, next_++, statement).first->second.second.value = statement.value;
    return true;
  }

  void place(Statement statement) {
    std::vector<Statement> needed;
    for_each_node(statement, [&](const ExprPtr& node) {
      if (auto waiting = waiting_.extract(node->variable))
        needed.push_back(std::move(waiting.mapped().second));
    });
    for (Statement& zero : needed) {
      const ExprPtr to = destination(zero);
      if (!zero.value || !is_zero(zero.value) || !absorb(statement, to)) {
        if (zero.kind == StatementKind::kDeclare) zero.origin = statement.origin;
        out_.push_back(std::move(zero));
      } else if (zero.kind == StatementKind::kDeclare) {
        statement = {.kind = StatementKind::kDeclare,
                     .variable = zero.variable,
                     .value = statement.value,
                     .origin = statement.origin};
      }
    }
    // The same for memory, where only the very next statement is known not to look at it.
    if (!out_.empty() && out_.back().kind == StatementKind::kAssign && out_.back().op == "=" &&
        is_zero(out_.back().value) && absorb(statement, out_.back().target)) {
      out_.pop_back();
    }
    out_.push_back(std::move(statement));
  }

  const Variables& unaliased_;
  Variables declared_;
  std::unordered_map<const Variable*, std::pair<int, Statement>> waiting_;
  int next_ = 0;
  Block out_;
};

// `Tensor d_new = take(d_x); rule(d_new, ...)` becomes `rule(take(d_x), ...)`.
void inline_taken_seeds(Block& block) {
  for (std::size_t i = 0; i < block.size(); ++i) {
    const Statement& held = block[i];
    if (held.kind != StatementKind::kDeclare || !is_handle(held.variable->type) || !is_call(held.value) ||
        !held.value->text.starts_with("ad::take(") || held.variable->is_users ||
        !held.variable->name.starts_with("d_new_"))
      continue;
    std::size_t next = i + 1;
    while (next < block.size() && block[next].kind == StatementKind::kDeclare &&
           is_constant(block[next].value))
      ++next;
    int uses = 0;
    for (std::size_t k = next; k < block.size() && block[k].origin == held.origin; ++k) {
      for_each_node(block[k], [&](const ExprPtr& node) { uses += node->variable == held.variable ? 1 : 0; });
    }
    if (uses != 1 || block[next].kind != StatementKind::kEvaluate ||
        !mentions(block[next].value, held.variable))
      continue;
    rewrite(block[next],
            [&](const ExprPtr& node) { return node->variable == held.variable ? held.value : nullptr; });
    block[i] = {.kind = StatementKind::kScope};
  }
}

// A vector's constructor converts its length anyway.
void drop_length_cast(Statement& statement) {
  const ExprPtr& value = statement.value;
  if (value && value->kind == ExprKind::kFill && value->operands.size() == 1 &&
      value->operands[0]->kind == ExprKind::kCast && value->operands[0]->operands[0]->type == int_type())
    statement.value = with_operands(value, value->operands[0]->operands);
}

}  // namespace

void sink_zeros(Block& backward) {
  Variables unaliased;
  for_each_statement(backward, [&](const Statement& statement) {
    if (statement.kind == StatementKind::kDeclare && statement.op != "&" && is_real(statement.variable->type))
      unaliased.insert(statement.variable);
    if (statement.kind != StatementKind::kDeclare || !is_pointer(statement.variable->type)) return;
    for_each_node(statement.value, [&](const ExprPtr& node) { unaliased.erase(node->variable); });
  });
  for_each_block(backward, [&](Block& block) {
    block = Sinker(unaliased).run(std::move(block));
    std::ranges::for_each(block, drop_length_cast);
    inline_taken_seeds(block);
  });
}

void tidy_backward(Function& function) {
  remove_unused(function);
  sink_zeros(function.body);
  remove_unused(function);
  release_tensors(function);
  mark_constants(function);
}

void mark_constants(Function& function) {
  Variables changed;
  for_each_statement(function.body, [&](const Statement& statement) {
    if (statement.target && statement.kind != StatementKind::kLoop)
      changed.insert(root_variable(statement.target));
    if (statement.kind == StatementKind::kSwap ||
        (statement.kind == StatementKind::kDeclare && statement.op == "&"))
      changed.insert(root_variable(statement.value));
    for (const ExprPtr& expr : {statement.target, statement.value}) {
      for_each_node(expr, [&](const ExprPtr& node) {
        if (node->kind == ExprKind::kAddressOf) changed.insert(root_variable(node->operands[0]));
      });
    }
  });
  for_each_block(function.body, [&](Block& block) {
    for (Statement& statement : block) {
      if (statement.kind != StatementKind::kDeclare || !statement.op.empty() || !statement.value ||
          changed.contains(statement.variable))
        continue;
      if (is_small(statement.variable->type) && !is_pointer(statement.variable->type)) statement.op = "const";
    }
  });
}

}  // namespace adtool::transform
