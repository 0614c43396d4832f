#include "transform/kernels/memories.h"

#include <algorithm>

namespace adtool::transform::kernels {

using namespace ir;

namespace {

bool has_constant_field(const ExprPtr& place) {
  if (place->kind != ExprKind::kField && place->kind != ExprKind::kElement) return false;
  return (place->field != nullptr && place->field->is_constant) || has_constant_field(place->operands[0]);
}

}  // namespace

bool is_dynamic_shared(const Variable* variable) {
  return variable != nullptr && variable->is_shared && variable->type->kind == TypeKind::kArray &&
         variable->type->length == 0;
}

Memories::Memories(const Block& body) {
  for_each_statement(body, [&](const Statement& each) {
    const ExprPtr to = destination(each);
    if (to && is_pointer(to->type) && each.value && is_pointer(each.value->type))
      join(base_of(to), base_of(each.value));
    for (const ExprPtr& expr : {each.target, each.value}) {
      for_each_node(expr, [&](const ExprPtr& node) {
        if (node->kind == ExprKind::kSelect && is_pointer(node->type))
          join(base_of(node->operands[1]), base_of(node->operands[2]));
        if (node->text == "reinterpret_cast") cast_.insert(base_of(node));
        if (node->variable != nullptr && node->variable->is_shared &&
            std::ranges::count(shared_, node->variable) == 0)
          shared_.push_back(node->variable);
      });
    }
    for (const ExprPtr& place : written_places(each)) {
      if (is_memory(place)) stored_.insert(base_of(place));
    }
    if (each.kind == StatementKind::kEvaluate && intrinsic_of(each.value) == Intrinsic::kUnrepeatable) return;
    for_each_read(each, [&](const ExprPtr& place) {
      if (is_memory(place)) loaded_.insert(base_of(place));
    });
  });
  const auto first = std::ranges::find_if(shared_, is_dynamic_shared);
  for (const Variable* each : shared_) {
    if (is_dynamic_shared(each)) join(*first, each);
  }
}

const Variable* Memories::of(const Variable* variable) const {
  for (auto found = parents_.find(variable); found != parents_.end(); found = parents_.find(variable))
    variable = found->second;
  return variable;
}

void Memories::join(const Variable* a, const Variable* b) {
  a = of(a);
  b = of(b);
  if (a == nullptr || b == nullptr || a == b) return;
  // Global memory stands for a mixture, since more threads reach it.
  const auto rank = [](const Variable* each) {
    return each->is_shared ? 1 : each->storage == Storage::kLocal ? 0 : 2;
  };
  if (rank(a) < rank(b)) std::swap(a, b);
  parents_[b] = a;
}

bool Memories::has(const Variables& set, const Variable* variable) const {
  return std::ranges::any_of(set, [&](const Variable* each) { return of(each) == of(variable); });
}

void Memories::for_each_carrier(const ExprPtr& value, const Variables& sources,
                                const std::function<void(const ExprPtr&, bool)>& visit, bool is_lazy) const {
  if (!value) return;
  if (is_pointer(value->type)) {
    if (sources.contains(of(value))) visit(deref(value), is_lazy);
  } else if (holds_reals(value->type) && is_place(value)) {
    if (sources.contains(of(value)) && !has_constant_field(value)) visit(value, is_lazy);
  } else if (holds_reals(value->type) &&
             !(is_call(value) && (value->callee->is_constant || value->callee->is_ignored))) {
    for (std::size_t i = 0; i < value->operands.size(); ++i) {
      if (!is_call(value) || i >= value->callee->parameters.size() ||
          !value->callee->parameters[i]->is_constant)
        for_each_carrier(value->operands[i], sources, visit, is_lazy || value->kind == ExprKind::kSelect);
    }
  }
}

bool Memories::carries(const ExprPtr& value, const Variables& sources) const {
  bool found = false;
  for_each_carrier(value, sources, [&](const ExprPtr&, bool) { found = true; });
  return found;
}

Variables Memories::varied(const Block& body, Variables sources) const {
  for (std::size_t before = 0; before != sources.size();) {
    before = sources.size();
    for_each_statement(body, [&](const Statement& each) {
      const ExprPtr to = destination(each);
      if (to && holds_reals(to->type) && carries(each.value, sources) &&
          (is_memory(to) || !base_of(to)->is_constant))
        sources.insert(of(to));
    });
  }
  return sources;
}

Variables Memories::useful(const Block& body, const Variables& varied, Variables outputs) const {
  std::vector<const Statement*> statements;
  for_each_statement(body, [&](const Statement& each) { statements.push_back(&each); });
  std::ranges::reverse(statements);
  for (std::size_t before = 0; before != outputs.size();) {
    before = outputs.size();
    for (const Statement* each : statements) {
      const ExprPtr to = destination(*each);
      if (to && holds_reals(to->type) && outputs.contains(of(to)))
        for_each_carrier(each->value, varied, [&](const ExprPtr& place, bool) { outputs.insert(of(place)); });
    }
  }
  return outputs;
}

}  // namespace adtool::transform::kernels
