#include "adtool/ir/statement.h"

#include <iterator>
#include <utility>

namespace adtool::ir {

Statement declare(const Variable* variable, ExprPtr value) {
  return {.kind = StatementKind::kDeclare, .variable = variable, .value = std::move(value)};
}

Statement assign(ExprPtr target, ExprPtr value, std::string op) {
  return {.kind = StatementKind::kAssign,
          .target = std::move(target),
          .value = std::move(value),
          .op = std::move(op)};
}

Statement evaluate(ExprPtr call) {
  return {.kind = StatementKind::kEvaluate, .value = std::move(call)};
}

Statement resize(ExprPtr vector, ExprPtr length) {
  return {.kind = StatementKind::kResize, .target = std::move(vector), .value = std::move(length)};
}

Statement branch(ExprPtr condition, Block body, Block otherwise) {
  return {.kind = StatementKind::kIf,
          .value = std::move(condition),
          .body = std::move(body),
          .otherwise = std::move(otherwise)};
}

Statement count_up(const Variable* counter, ExprPtr begin, ExprPtr end, Block body) {
  return {.kind = StatementKind::kLoop,
          .variable = counter,
          .target = std::move(begin),
          .value = compare("<", use(counter), std::move(end)),
          .body = std::move(body),
          .otherwise = {assign(use(counter), integer(1), "+=")}};
}

Statement return_value(ExprPtr value) {
  return {.kind = StatementKind::kReturn, .value = std::move(value)};
}

void append(Block& block, Block more) {
  block.insert(block.end(), std::make_move_iterator(more.begin()), std::make_move_iterator(more.end()));
}

ExprPtr destination(const Statement& statement) {
  if (statement.kind == StatementKind::kDeclare) return use(statement.variable);
  return statement.kind == StatementKind::kAssign ? statement.target : nullptr;
}

bool is_compound(const Statement& statement) {
  return statement.kind == StatementKind::kIf || statement.kind == StatementKind::kReached ||
         statement.kind == StatementKind::kLoop || statement.kind == StatementKind::kScope;
}

bool always_exits(const Block& block) {
  if (block.empty()) return false;
  const Statement& last = block.back();
  if (last.kind == StatementKind::kIf) return always_exits(last.body) && always_exits(last.otherwise);
  if (last.kind == StatementKind::kReached) return always_exits(last.body);
  return last.kind == StatementKind::kExit || last.kind == StatementKind::kReturn;
}

void for_each_statement(const Block& block, const std::function<void(const Statement&)>& visit) {
  for (const Statement& statement : block) {
    visit(statement);
    for_each_statement(statement.body, visit);
    for_each_statement(statement.otherwise, visit);
  }
}

void for_each_block(Block& block, const std::function<void(Block&)>& visit) {
  for (Statement& statement : block) {
    if (!is_compound(statement)) continue;
    for_each_block(statement.body, visit);
    if (statement.kind == StatementKind::kIf) for_each_block(statement.otherwise, visit);
  }
  visit(block);
}

void for_each_node(const Statement& statement, const std::function<void(const ExprPtr&)>& visit) {
  for_each_node(statement.target, visit);
  for_each_node(statement.value, visit);
  for (const Statement& inner : statement.body) for_each_node(inner, visit);
  for (const Statement& inner : statement.otherwise) for_each_node(inner, visit);
}

void rewrite(Statement& statement, const Rewrite& replace) {
  statement.target = rewrite(statement.target, replace);
  statement.value = rewrite(statement.value, replace);
  rewrite(statement.body, replace);
  rewrite(statement.otherwise, replace);
}

void rewrite(Block& block, const Rewrite& replace) {
  for (Statement& statement : block) rewrite(statement, replace);
}

}  // namespace adtool::ir
