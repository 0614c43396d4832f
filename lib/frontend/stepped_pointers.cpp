#include "frontend/stepped_pointers.h"

#include <map>
#include <set>

namespace adtool::frontend {

using namespace ir;

namespace {

bool points_into_vector(const ExprPtr& pointer) {
  if (pointer->kind == ExprKind::kBinary || (pointer->kind == ExprKind::kCast && pointer->text.empty()))
    return points_into_vector(pointer->operands[0]);
  return pointer->kind == ExprKind::kAddressOf && pointer->operands[0]->kind == ExprKind::kElement &&
         is_vector(pointer->operands[0]->operands[0]->type);
}

bool is_step(const Statement& statement) {
  return statement.kind == StatementKind::kAssign && (statement.op == "+=" || statement.op == "-=");
}

}  // namespace

void index_stepped_pointers(Module& module, Function& function) {
  std::set<const Variable*> started;
  std::set<const Variable*> stepped;
  std::set<const Variable*> replaced;
  for_each_statement(function.body, [&](const Statement& statement) {
    const Variable* declared = statement.kind == StatementKind::kDeclare ? statement.variable : nullptr;
    if (declared != nullptr && is_pointer(declared->type) && !declared->is_reference && statement.value &&
        points_into_vector(statement.value) && reaches_reals(declared->type))
      started.insert(declared);
    if (statement.target && statement.kind != StatementKind::kLoop)
      (is_step(statement) ? stepped : replaced).insert(statement.target->variable);
    if (statement.kind == StatementKind::kSwap) replaced.insert(statement.value->variable);
    for (const ExprPtr& expr : {statement.target, statement.value}) {
      for_each_node(expr, [&](const ExprPtr& node) {
        if (node->kind == ExprKind::kAddressOf) replaced.insert(node->operands[0]->variable);
      });
    }
  });
  std::map<const Variable*, const Variable*> indices;
  const Type* difference = nullptr;
  for (const Variable* pointer : started) {
    if (!stepped.contains(pointer) || replaced.contains(pointer)) continue;
    if (difference == nullptr)
      difference = module.add(Type{.kind = TypeKind::kDiscrete,
                                   .spelling = "std::ptrdiff_t",
                                   .global_spelling = "std::ptrdiff_t",
                                   .name = "index",
                                   .bytes = sizeof(std::ptrdiff_t)});
    indices[pointer] = module.local(pointer->name + "_index", difference);
  }
  if (indices.empty()) return;
  for_each_block(function.body, [&](Block& block) {
    Block out;
    for (Statement& statement : block) {
      if (is_step(statement) && indices.contains(statement.target->variable))
        statement.target = use(indices.at(statement.target->variable));
      const auto found = indices.find(statement.variable);
      out.push_back(std::move(statement));
      if (found == indices.end()) continue;
      Statement start = declare(found->second, integer(0));
      start.origin = out.back().origin;
      out.push_back(std::move(start));
    }
    block = std::move(out);
  });
  rewrite(function.body, [&](const ExprPtr& node) {
    const auto found = indices.find(node->variable);
    return found != indices.end() ? offset(node, use(found->second)) : nullptr;
  });
}

}  // namespace adtool::frontend
