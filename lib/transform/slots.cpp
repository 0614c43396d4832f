#include "transform/slots.h"

#include "transform/tidy.h"

namespace adtool::transform {

using namespace ir;

namespace {

// Earlier stores than these are in branches that were left long ago.
constexpr int kCandidates = 8;

// Whether evaluating it cannot fail, wherever its variables are in scope.
bool is_safe(const ExprPtr& value) {
  return !any_node(value, [](const ExprPtr& node) {
    if (node->kind == ExprKind::kDeref)
      return node->operands[0]->variable == nullptr || !node->operands[0]->variable->is_reference;
    if (node->kind == ExprKind::kField) return node->field->owner->wrapper == "std::optional";
    if (node->kind == ExprKind::kCast)
      return node->type->kind == TypeKind::kDiscrete || is_pointer(node->type);
    return node->kind != ExprKind::kVariable && node->kind != ExprKind::kSize;
  });
}

}  // namespace

const Statement* Slots::ancestor_in(const Block* block, const Statement* statement) const {
  while (statement != nullptr && timeline_.span(statement).block != block)
    statement = timeline_.span(statement).parent;
  return statement;
}

const Statement* Slots::varying_loop(const ExprPtr& source, Point point) const {
  const analysis::Locations reads = instance_.memory.reads(source);
  const Statement* loop = timeline_.span(point.statement).loop;
  while (loop != nullptr && !availability_.is_written_in(reads, loop)) loop = timeline_.span(loop).loop;
  return loop;
}

ExprPtr Slots::find(const ExprPtr& value, const ExprPtr& source, Point point) const {
  const auto known = stores_.find(value->hash);
  if (known == stores_.end()) return nullptr;
  const int time = timeline_.time(point);
  auto next = known->second.lower_bound(time);
  for (int tried = 0; next != known->second.begin() && tried < kCandidates; ++tried) {
    const auto& [stored_at, store] = *--next;
    if (!equal(store.value, value) || ancestor_in(store.block, point.statement) == nullptr) continue;
    int until = time - 1;
    for (const Statement* loop = timeline_.span(point.statement).loop; loop != nullptr;
         loop = timeline_.span(loop).loop) {
      if (timeline_.span(loop).begin > stored_at) until = timeline_.span(loop).end;
    }
    if (availability_.last_write(instance_.memory.reads(source), stored_at + 1, until) < 0) return store.slot;
  }
  return nullptr;
}

Slots::Position Slots::earliest(const analysis::Locations& reads, Point point, const Statement* loop) {
  const auto start_of = [&](const Block& block) {
    return Position{&edits_.starts[&block], &block, timeline_.span(block.data()).begin - 1};
  };
  const int written = availability_.last_write(reads, loop != nullptr ? timeline_.span(loop).begin + 1 : 0,
                                               timeline_.time(point) - 1);
  if (written < 0) return start_of(loop != nullptr ? loop->body : instance_.function.body);
  for (const Statement* use = point.statement;; use = timeline_.span(use).parent) {
    const Block* block = timeline_.span(use).block;
    if (const Statement* writer = ancestor_in(block, timeline_.statement_at(written))) {
      return {&edits_.around[writer].saves_after, block, timeline_.span(writer).end - 1};
    }
    // The last write is in the head of this block's statement, or in its other branch.
    if (timeline_.span(timeline_.span(use).parent).begin <= written) return start_of(*block);
  }
}

ExprPtr Slots::save(const ExprPtr& value, const ExprPtr& source, Point point) {
  if (ExprPtr slot = find(value, source, point)) return slot;
  const Statement* loop = varying_loop(source, point);
  // What has to be saved where it is read would be written by all threads.
  if (const Statement* shared = layout_.shared_around(*point.statement);
      shared != nullptr && !is_safe(source) &&
      (loop == nullptr || timeline_.span(loop).depth < timeline_.span(shared).depth))
    loop = shared;
  ForwardEdits::Around& here = edits_.around[point.statement];
  const Position position = is_safe(source)
                                ? earliest(instance_.memory.reads(source), point, loop)
                                : Position{point.after ? &here.saves_after : &here.saves_before,
                                           timeline_.span(point.statement).block, timeline_.time(point) - 1};
  const Type* type = value->type;
  const bool is_summary = value->kind == ExprKind::kCast && holds_handles(value->operands[0]->type);
  const std::string name = describe(value) + (is_summary ? '_' + snake_case(type->name) : "");
  if (!layout_.is_local(loop)) {
    log_.stored(DecisionLog::Kind::kSaved, *point.statement, source,
                value == source ? log_.why_saved(value, point)
                                : "the backward pass needs the adjoint that it points to",
                type, loop);
  }
  ExprPtr slot;
  if (type->is_default_constructible) {
    slot = layout_.slot(loop, name, type);
    position.code->push_back(assign(slot, value));
  } else {
    const Type* optional = module_.add(
        Type{.spelling = "std::optional<" + spell(type) + '>', .element = type, .is_trivial = false});
    const ExprPtr holder = address_of(layout_.slot(loop, name, optional));
    position.code->push_back(evaluate(runtime_call(
        void_type(), hole(Hole::kMember, 0) + "emplace(" + hole(Hole::kValue, 1) + ')', {holder, value})));
    slot = deref(runtime_call(pointer_to(type), "&*" + hole(Hole::kTightPointee, 0), {holder}));
  }
  // A call may be saved well ahead of its statement, and a debugger should still show that one.
  if (is_call(value)) position.code->back().origin = without_comment(point.statement->origin);
  stores_[value->hash].emplace(position.time, Store{value, slot, position.block});
  return slot;
}

}  // namespace adtool::transform
