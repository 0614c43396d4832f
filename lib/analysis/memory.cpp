#include "adtool/analysis/memory.h"

#include <algorithm>

namespace adtool::analysis {

using ir::ExprKind;
using ir::ExprPtr;
using ir::StatementKind;

namespace {

void add(Locations& to, const Locations& more) {
  to.insert(more.begin(), more.end());
}

bool is_opaque(const ir::Type* type) {
  return type->kind == ir::TypeKind::kOpaque;
}

// Whether the pointers in it were set before the function was called.
bool comes_from_caller(const Location* cell) {
  return cell->is_external ||
         (cell->variable != nullptr && cell->variable->storage == ir::Storage::kParameter);
}

bool may_write_through(const ExprPtr& call, std::size_t index) {
  const std::vector<const ir::Variable*>& parameters = call->callee->parameters;
  const ir::Type* type = index < parameters.size() ? parameters[index]->type : call->operands[index]->type;
  return ir::is_pointer(type) && (!type->const_element || call->callee->frees);
}

}  // namespace

Memory::Memory(Program& program, const ir::Function& function)
    : program_(program),
      function_(function),
      result_(program.table.root(Step::kResult, &function, 0, function.result)) {}

LocationTable& Memory::table() const {
  return program_.table;
}

const Summary* Memory::summary_of(const ExprPtr& call) const {
  return call->callee->has_body ? &program_.memory(*call->callee).summary() : nullptr;
}

Locations Memory::children(const Locations& parents, Step step, const ir::Type* type,
                           const ir::Field* field) const {
  Locations found;
  for (const Location* parent : parents) found.insert(table().child(parent, step, type, field));
  return found;
}

Locations Memory::pointees(const Locations& cells, const ir::Type* type) const {
  Locations found;
  for (const Location* cell : cells) {
    if (const auto known = contents_.find(cell); known != contents_.end()) add(found, known->second);
    const bool is_typed = type != nullptr && ir::is_pointer(type);
    if (comes_from_caller(cell))
      found.insert(table().child(cell, Step::kPointee, is_typed ? type->element : nullptr));
  }
  return found;
}

void Memory::for_each_cell(const Location* location, const ir::Type* type,
                           const std::function<void(const Location*)>& visit) const {
  if (type == nullptr || location->type == nullptr || ir::is_pointer(type) || is_opaque(type))
    return visit(location);
  if (!ir::holds_pointers(type)) return;
  if (ir::is_sequence(type))
    return for_each_cell(table().child(location, Step::kElements, type->element), type->element, visit);
  for (const ir::Field* field : type->fields) {
    for_each_cell(table().child(location, Step::kField, field->type, field), field->type, visit);
  }
}

Locations Memory::places(const ExprPtr& expr) const {
  switch (expr->kind) {
    case ExprKind::kVariable:
      return {table().variable(expr->variable)};
    case ExprKind::kField:
      return children(places(expr->operands[0]), Step::kField, expr->type, expr->field);
    case ExprKind::kElement:
      return children(places(expr->operands[0]), Step::kElements, expr->type);
    case ExprKind::kSize:
      return children(places(expr->operands[0]), Step::kSize, expr->type);
    case ExprKind::kDeref:
      return targets(expr->operands[0]);
    case ExprKind::kMove:
      return places(expr->operands[0]);
    default:
      return {table().root(Step::kValue, expr->type, expr->hash, expr->type)};
  }
}

Locations Memory::opaque_targets(const ExprPtr& call) const {
  Locations found;
  if (call->callee->is_ignored) return found;
  for (const ExprPtr& operand : call->operands) add(found, beyond(operand));
  if (call->callee->touches_globals || (found.empty() && ir::is_pointer(call->type)))
    found.insert(table().unknown());
  return found;
}

Locations Memory::targets(const ExprPtr& pointer) const {
  const std::vector<ExprPtr>& operands = pointer->operands;
  switch (pointer->kind) {
    case ExprKind::kLiteral:
    case ExprKind::kConstruct:
      return {};
    case ExprKind::kAddressOf:
      return places(operands[0]);
    case ExprKind::kCast:
    case ExprKind::kMove:
      return ir::is_pointer(operands[0]->type) ? targets(operands[0]) : Locations{};
    case ExprKind::kBinary: {
      // `(&point.x)[1]` is common enough: stepping from a field reaches its neighbours.
      Locations found;
      for (const Location* target : targets(operands[0]))
        found.insert(target->step == Step::kField ? target->parent : target);
      return found;
    }
    case ExprKind::kSelect: {
      Locations found = targets(operands[1]);
      add(found, targets(operands[2]));
      return found;
    }
    case ExprKind::kCall: {
      if (pointer->callee->allocates)
        return {table().root(Step::kHeap, pointer->callee, 0, pointer->type->element)};
      const Summary* summary = summary_of(pointer);
      if (summary == nullptr) return opaque_targets(pointer);
      Locations found;
      if (const auto returned = summary->stores.find(program_.memory(*pointer->callee).result());
          returned != summary->stores.end()) {
        for (const Location* theirs : returned->second) add(found, at_call(pointer, theirs));
      }
      return found;
    }
    default:
      return pointees(places(pointer), pointer->type);
  }
}

Locations Memory::reachable(Locations from) const {
  std::vector<const Location*> pending(from.begin(), from.end());
  const auto follow_cell = [&](const Location* cell) {
    for (const Location* next : pointees({cell}, cell->type)) {
      if (from.insert(next).second) pending.push_back(next);
    }
  };
  while (!pending.empty()) {
    const Location* location = pending.back();
    pending.pop_back();
    for_each_cell(location, location->type, follow_cell);
    if (location->type != nullptr && !location->type->hides_reals && location->root->step != Step::kHeap)
      continue;
    // The object may be of a derived class, with cells that its static type does not show.
    for (const auto& [cell, held] : contents_) {
      if (cell->object == location->object && overlap(cell, location)) follow_cell(cell);
    }
  }
  return from;
}

Locations Memory::beyond(const ExprPtr& expr) const {
  if (ir::is_pointer(expr->type)) return reachable(targets(expr));
  if (!ir::holds_pointers(expr->type)) return {};
  Locations first;
  for (const Location* place : places(expr)) {
    for_each_cell(place, expr->type, [&](const Location* cell) { add(first, pointees({cell}, cell->type)); });
  }
  return reachable(std::move(first));
}

Locations Memory::at_call(const ExprPtr& call, const Location* theirs) const {
  const auto argument = [&](const ir::Variable* parameter) {
    const std::vector<const ir::Variable*>& parameters = call->callee->parameters;
    const auto found = std::ranges::find(parameters, parameter);
    return found == parameters.end() ? nullptr : call->operands[found - parameters.begin()];
  };
  switch (theirs->step) {
    case Step::kVariable:
      if (theirs->is_external) return {theirs};
      return argument(theirs->variable) ? places(argument(theirs->variable)) : Locations{};
    case Step::kHeap:
      return {table().root(Step::kHeap, theirs->type, call->where, theirs->type)};
    case Step::kResult:
      return places(call);
    case Step::kUnknown:
      return {theirs};
    case Step::kValue:
      return {};
    case Step::kPointee:
      if (theirs->parent->step == Step::kVariable && argument(theirs->variable))
        return targets(argument(theirs->variable));
      return pointees(at_call(call, theirs->parent), theirs->parent->type);
    case Step::kDeep:
      return reachable(at_call(call, theirs->parent));
    default:
      return children(at_call(call, theirs->parent), theirs->step, theirs->type, theirs->field);
  }
}

void Memory::add_reads(const ExprPtr& expr, Locations& found, bool is_loaded) const {
  const std::vector<ExprPtr>& operands = expr->operands;
  const bool is_memory = expr->kind == ExprKind::kSize || expr->kind == ExprKind::kVariable ||
                         expr->kind == ExprKind::kField || expr->kind == ExprKind::kElement ||
                         expr->kind == ExprKind::kDeref;
  if (is_memory && is_loaded) add(found, places(expr));
  if (expr->kind == ExprKind::kElement && ir::is_vector(operands[0]->type) && !is_loaded)
    add(found, places(ir::size_of(operands[0])));
  const bool has_base = expr->kind == ExprKind::kAddressOf || (is_memory && expr->kind != ExprKind::kDeref);
  for (std::size_t i = 0; i < operands.size(); ++i) add_reads(operands[i], found, !has_base || i > 0);
  if (!ir::is_call(expr)) return;
  if (const Summary* summary = summary_of(expr)) {
    for (const Location* theirs : summary->reads) add(found, at_call(expr, theirs));
    return;
  }
  for (const ExprPtr& operand : operands) add(found, beyond(operand));
  if (expr->callee->touches_globals) found.insert(table().unknown());
}

Locations Memory::reads(const ExprPtr& expr) const {
  Locations found;
  if (expr) add_reads(expr, found, true);
  return found;
}

Locations Memory::writes(const ExprPtr& expr) const {
  Locations found;
  ir::for_each_node(expr, [&](const ExprPtr& node) {
    if (node->kind == ExprKind::kMove) add(found, places(node));
    if (!ir::is_call(node) || node->callee->is_pure || node->callee->is_ignored) return;
    if (const Summary* summary = summary_of(node)) {
      for (const Location* theirs : summary->writes) add(found, at_call(node, theirs));
      return;
    }
    for (std::size_t i = 0; i < node->operands.size(); ++i) {
      const ExprPtr& operand = node->operands[i];
      const Locations first = ir::is_pointer(operand->type) ? targets(operand) : Locations{};
      if (may_write_through(node, i)) add(found, first);
      if (node->callee->is_constant && !node->callee->frees) continue;
      // Constness stops at the first pointer. A library object that is only read keeps its own memory.
      for (const Location* further : beyond(operand)) {
        if (!first.contains(further) && (further->step != Step::kDeep || may_write_through(node, i)))
          found.insert(further);
      }
    }
    if (node->callee->touches_globals) found.insert(table().unknown());
  });
  return found;
}

Locations Memory::writes(const ir::Statement& statement) const {
  Locations found = writes(statement.value);
  add(found, writes(statement.target));
  if (statement.variable != nullptr) {
    found.insert(table().variable(statement.variable));
  } else if (statement.target) {
    add(found, places(statement.target));
  }
  if (statement.kind == StatementKind::kSwap) add(found, places(statement.value));
  return found;
}

void Memory::point(const Locations& cells, const Locations& targets) {
  if (targets.empty()) return;
  for (const Location* cell : cells) {
    Locations& held = contents_[cell];
    const std::size_t before = held.size();
    add(held, targets);
    changed_ = changed_ || held.size() != before;
  }
}

void Memory::copy(const Locations& to, const Locations& from, const ir::Type* type) {
  const auto is_deep = [](const Location* location) { return location->type == nullptr; };
  if (!ir::holds_pointers(type) || to.empty()) return;
  if (ir::is_pointer(type) || is_opaque(type) || std::ranges::all_of(to, is_deep))
    return point(to, pointees(from, type));
  if (ir::is_sequence(type)) {
    return copy(children(to, Step::kElements, type->element), children(from, Step::kElements, type->element),
                type->element);
  }
  for (const ir::Field* field : type->fields) {
    copy(children(to, Step::kField, field->type, field), children(from, Step::kField, field->type, field),
         field->type);
  }
}

void Memory::store(const Locations& to, const ExprPtr& value) {
  if (ir::is_pointer(value->type)) return point(to, targets(value));
  copy(to, places(value), value->type);
}

// Moving or swapping a vector takes the pointers to its elements along.
void Memory::hand_over(const ExprPtr& from, const Locations& to) {
  if (from->type->is_trivial || ir::is_handle(from->type) || ir::is_pointer(from->type)) return;
  for (const Location* source : places(from)) {
    for (const auto& [cell, held] : contents_) {
      const auto is_inside = [&](const Location* target) {
        return target != source && target->object == source->object && overlap(source, target);
      };
      if (std::ranges::any_of(held, is_inside)) point({cell}, to);
    }
  }
}

// Records the pointers that evaluating the node, without its operands, puts into memory.
void Memory::follow(const ExprPtr& expr) {
  const std::vector<ExprPtr>& operands = expr->operands;
  if (ir::is_call(expr)) {
    if (const Summary* summary = summary_of(expr)) {
      for (const auto& [cell, held] : summary->stores) {
        for (const Location* theirs : held) point(at_call(expr, cell), at_call(expr, theirs));
      }
      return;
    }
    if (expr->callee->is_ignored || expr->callee->frees) return;
    Locations changed = expr->callee->is_constant || expr->callee->has_rule() ? Locations{} : writes(expr);
    if (!ir::is_pointer(expr->type) && ir::holds_pointers(expr->type)) add(changed, places(expr));
    if (changed.empty()) return;
    // What is passed by const reference is taken to be copied, not pointed to.
    Locations given = opaque_targets(expr);
    for (std::size_t i = 0; i < operands.size() && i < expr->callee->parameters.size(); ++i) {
      const ir::Variable* parameter = expr->callee->parameters[i];
      if (!parameter->is_reference || !parameter->type->const_element ||
          !ir::is_small(parameter->type->element))
        continue;
      for (const Location* copied : targets(operands[i])) given.erase(copied);
    }
    for (const Location* location : changed) {
      for_each_cell(location, location->type, [&](const Location* cell) { point({cell}, given); });
    }
    return;
  }
  if (ir::is_pointer(expr->type) || !ir::holds_pointers(expr->type) || ir::is_place(expr) ||
      expr->kind == ExprKind::kMove)
    return;
  const Locations whole = places(expr);
  for (std::size_t i = 0; i < operands.size(); ++i) {
    if (operands[i]->type == expr->type) {
      store(whole, operands[i]);
    } else if (ir::is_sequence(expr->type) && (expr->kind == ExprKind::kConstruct || i > 0)) {
      store(children(whole, Step::kElements, expr->type->element), operands[i]);
    } else if (i < expr->fields.size() && expr->fields[i] != nullptr) {
      store(children(whole, Step::kField, expr->fields[i]->type, expr->fields[i]), operands[i]);
    }
  }
}

void Memory::follow(const ir::Statement& statement) {
  for (const ExprPtr& expr : {statement.target, statement.value}) {
    ir::for_each_node(expr, [&](const ExprPtr& node) { follow(node); });
  }
  if (statement.kind == StatementKind::kSwap) {
    hand_over(statement.target, places(statement.value));
    hand_over(statement.value, places(statement.target));
  } else if (statement.value && statement.value->kind == ExprKind::kMove &&
             (statement.target || statement.variable != nullptr)) {
    hand_over(statement.value, places(statement.target ? statement.target : ir::use(statement.variable)));
  }
  if (!statement.value || !ir::holds_pointers(statement.value->type)) return;
  if (const ExprPtr to = ir::destination(statement)) store(places(to), statement.value);
  if (statement.kind == StatementKind::kReturn) store({result_}, statement.value);
  if (statement.kind == StatementKind::kAppend) {
    store(children(places(statement.target), Step::kElements, statement.target->type->element),
          statement.value);
  }
  if (statement.kind == StatementKind::kSwap) {
    store(places(statement.target), statement.value);
    store(places(statement.value), statement.target);
  }
}

Summary Memory::summarise() const {
  Summary summary;
  const auto is_external = [](const Location* location) { return location->is_external; };
  const auto keep = [&](Locations& to, const Locations& all) {
    std::ranges::copy_if(all, std::inserter(to, to.end()), is_external);
  };
  ir::for_each_statement(function_.body, [&](const ir::Statement& statement) {
    keep(summary.writes, writes(statement));
    keep(summary.reads, reads(statement.value));
    keep(summary.reads, reads(statement.target));
    for (const ExprPtr& expr : {statement.target, statement.value}) {
      ir::for_each_node(expr, [&](const ExprPtr& node) {
        if (!ir::is_call(node)) return;
        const ir::Function& callee = *node->callee;
        const Summary* theirs = summary_of(node);
        const bool is_quiet = callee.is_pure || callee.is_ignored || callee.name == "assert";
        summary.has_effects |= theirs != nullptr ? theirs->has_effects : !is_quiet;
        if (callee.is_in_place || (theirs != nullptr && theirs->changes_storage)) {
          summary.changes_storage |= std::ranges::any_of(writes(node), is_external);
        }
      });
    }
  });
  Locations escaping;
  for (bool grew = true; grew;) {
    grew = false;
    for (const auto& [cell, held] : contents_) {
      if (!cell->is_external && cell->root != result_ && !escaping.contains(cell->root)) continue;
      for (const Location* target : held) {
        if (target->root->step == Step::kHeap) grew |= escaping.insert(target->root).second;
        if (target->is_external || target->root->step == Step::kHeap) summary.stores[cell].insert(target);
      }
    }
  }
  return summary;
}

bool Memory::analyse() {
  do {
    changed_ = false;
    ir::for_each_statement(function_.body, [&](const ir::Statement& statement) { follow(statement); });
  } while (changed_);
  Summary summary = summarise();
  const bool differs = summary != summary_;
  summary_ = std::move(summary);
  return differs;
}

void Program::discover(const ir::Function& function, std::vector<Memory*>& callees_first) {
  if (!function.has_body || memories_.contains(&function)) return;
  Memory* memory = (memories_[&function] = std::make_unique<Memory>(*this, function)).get();
  for (const ir::Statement& statement : function.body) {
    ir::for_each_node(statement, [&](const ExprPtr& node) {
      if (ir::is_call(node)) discover(*node->callee, callees_first);
    });
  }
  callees_first.push_back(memory);
}

void Program::add(const ir::Function& function) {
  std::vector<Memory*> callees_first;
  discover(function, callees_first);
  // Without recursion the second round changes nothing.
  for (bool changed = true; changed;) {
    changed = false;
    for (Memory* memory : callees_first) changed |= memory->analyse();
  }
}

}  // namespace adtool::analysis
