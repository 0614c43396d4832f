// Gives each active variable and allocation its shadow, with the pointers and lengths that it has to mirror.
#include <algorithm>

#include "transform/reverse.h"

namespace adtool::transform {

using namespace ir;
using analysis::Location;
using analysis::Locations;
using analysis::Step;

namespace {

bool is_flat_vector(const Type* type) {
  return is_vector(type) && !has_dynamic_shape(type->element);
}

Locations lengths_in(const analysis::Memory& memory, const ExprPtr& place) {
  Locations lengths;
  for (const Location* location : memory.places(place))
    lengths.merge(memory.table().lengths_in(location, place->type));
  return lengths;
}

}  // namespace

ExprPtr Reverser::slot(const Statement& source, const std::string& name, const Type* type,
                       const std::string& what, ExprPtr initializer) {
  const Statement* loop = instance_.timeline.span(&source).loop;
  ExprPtr made = layout_.slot(loop, name, type, std::move(initializer));
  if (!layout_.is_local(loop))
    log_.stored(DecisionLog::Kind::kSaved, source, nullptr, what, type, loop).subject =
        '\'' + made->field->name + '\'';
  return made;
}

void Reverser::restore_shape(const ExprPtr& shadow, const ExprPtr& place, Point point, Block& out) {
  if (!has_dynamic_shape(place->type)) return;
  if (is_flat_vector(place->type)) {
    out.push_back(shadows_.resized(shadow, primal(size_of(place), point)));
    return;
  }
  const ExprPtr shape = slot(*point.statement, describe(place) + "_shape", shadow->type,
                             "the lengths that an adjoint needs", workshop_.types.zero(shadow->type));
  shadows_.fit(shape, place, edits_.around[point.statement].saves_before);
  shadows_.fit(shadow, shape, out);
}

// Runs `update` in the forward pass as seldom as it can while it still sees the final lengths in `place`.
void Reverser::after_each_reshaping(const Block& scope, const Statement* from, const ExprPtr& place,
                                    const std::function<Block()>& update) {
  const Locations lengths = lengths_in(instance_.memory, place);
  const Statement* pending = nullptr;
  const auto flush = [&] {
    if (pending != nullptr) append(edits_.around[pending].after, update());
    pending = nullptr;
  };
  for (const Statement* each = from != nullptr ? from : scope.data(); each != scope.data() + scope.size();
       ++each) {
    const bool reshapes = availability_.is_written_in(lengths, each);
    if (analysis::may_exit(*each) || each->kind == StatementKind::kReached) {
      flush();
      if (reshapes && !is_compound(*each)) append(edits_.around[each].before, update());
      if (reshapes) after_each_reshaping(each->body, nullptr, place, update);
      if (reshapes) after_each_reshaping(each->otherwise, nullptr, place, update);
    } else if (reshapes) {
      pending = each;
    }
  }
  flush();
}

Block Reverser::declare_adjoint(const Statement& declaration) {
  const Variable* primal_variable = declaration.variable;
  if (!instance_.is_active(primal_variable) || returned_.contains(primal_variable)) return {};
  const Variable* shadow = shadows_.variable(primal_variable);
  const ExprPtr place = use(primal_variable);
  const Type* type = shadow->type;
  Block& before = edits_.around[&declaration].before;
  const bool is_forward = shadows_.is_in_forward(primal_variable);
  const bool is_backward = shadows_.is_in_backward(primal_variable);

  // What the forward pass declares there, the backward pass sees too.
  const bool is_in_scope = availability_.is_in_scope(primal_variable);

  if (is_pointer(type) && availability_.is_static(place)) {
    if (is_forward) {
      const ExprPtr start = shadows_.forward_pointer(declaration.value, declaration, before);
      before.push_back(declare(shadow, start));
    }
    return is_backward && !(is_forward && is_in_scope)
               ? Block{declare(shadow, shadows_.adjoint_pointer(declaration.value, {&declaration, false}))}
               : Block{};
  }
  if (is_forward && !is_backward && (is_pointer(type) || type->is_view)) {
    before.insert(before.begin(), declare(shadow, zero(type)));
    return {};
  }
  const Block& scope = *instance_.timeline.span(&declaration).block;
  if (is_forward || (has_dynamic_shape(type) && !is_flat_vector(type))) {
    Statement pinned = declare(
        shadow, slot(declaration, shadow->name, type,
                     "an adjoint that the forward pass shapes or points into", workshop_.types.zero(type)));
    pinned.op = "&";
    before.insert(before.begin(), pinned);
    derivative_.is_pinned |= is_forward && instance_.timeline.span(&declaration).loop == nullptr;
    after_each_reshaping(scope, &declaration, place, [&] {
      Block update;
      shadows_.fit(use(shadow), place, update);
      return update;
    });
    return is_in_scope ? Block{} : Block{pinned};
  }
  if (!is_vector(type)) return {declare(shadow, workshop_.types.zero(type))};

  if (instance_.fusion.reshaped.contains(primal_variable)) return {declare(shadow)};
  ExprPtr length = primal(size_of(place), {&declaration, true});
  if (availability_.changes_after(*lengths_in(instance_.memory, place).begin(), {&declaration, true})) {
    length =
        slot(declaration, primal_variable->name + "_size", size_type(), "the length that an adjoint needs");
    after_each_reshaping(scope, &declaration, place, [&] { return Block{assign(length, size_of(place))}; });
  }
  if (!is_zero(workshop_.types.zero(type->element)))
    return {declare(shadow), shadows_.resized(use(shadow), length)};
  return {declare(shadow, make({.kind = ExprKind::kFill, .type = type, .operands = {length}}))};
}

void Reverser::allocate_shadow(const Statement& source) {
  if (source.value->callee->intrinsic != Intrinsic::kNone) return allocate_on_device(source);
  const ExprPtr to = destination(source);
  Block& before = edits_.around[&source].before;
  const ExprPtr memory =
      slot(source, "d_" + describe(to), vector_of(module_, workshop_.types.of(source.value->type->element)),
           "the adjoint of memory on the heap");
  before.push_back(shadows_.resized(memory, source.value->operands[0]));
  const ExprPtr shadow = shadows_.forward_place(to, source, before);
  before.push_back(assign(shadow, address_of(element(memory, integer(0)))));
}

// Heap objects have no scope at whose end their lengths could be noted, so their shadows follow each change.
void Reverser::track_heap_shape(const Statement& source) {
  std::vector<ExprPtr> named_places;
  if (source.target) named_places.push_back(source.target);
  for (const ExprPtr& operand : is_call(source.value) ? source.value->operands : std::vector<ExprPtr>{}) {
    if (is_pointer(operand->type)) named_places.push_back(deref(operand));
  }
  for (const Location* written : instance_.memory.writes(source)) {
    if (written->root->step != Step::kHeap || written->type == nullptr || !has_dynamic_shape(written->type) ||
        !instance_.is_active({written}))
      continue;
    const auto found = std::ranges::find_if(named_places, [&](const ExprPtr& place) {
      return has_dynamic_shape(place->type) &&
             availability_.may_alias(instance_.memory.places(place), {written});
    });
    if (found == named_places.end()) {
      shadows_.refuse(source,
                      "cannot differentiate a call that resizes a vector inside an object on the heap",
                      "pass that object itself to the function");
      return;
    }
    Block& after = edits_.around[&source].after;
    const ExprPtr shadow = shadows_.forward_place(*found, source, after);
    shadows_.fit(shadow, *found, after);
    return;
  }
}

// Keeps the shadow pointers in step with what the statement does to pointers.
void Reverser::track_pointers(const Statement& source) {
  if (is_compound(source) || source.kind == StatementKind::kExit) return;
  track_heap_shape(source);
  if (!source.value || source.kind == StatementKind::kEvaluate || source.kind == StatementKind::kResize)
    return;
  const ExprPtr to = source.kind == StatementKind::kDeclare ? destination(source) : source.target;
  if (!holds_real_pointers(to ? to->type : source.value->type) || instance_.is_active_call(source)) return;
  if (to ? !instance_.is_active(instance_.memory.places(to)) : result_shadow_ == nullptr) return;
  if (source.kind == StatementKind::kDeclare && is_pointer(to->type) && availability_.is_static(to)) return;
  if (to && to->variable != nullptr && shadows_.fixed_view(to->variable) != nullptr &&
      !shadows_.is_in_forward(to->variable))
    return;
  if (is_call(source.value)) {
    if (source.value->callee->allocates && instance_.is_active(source.value)) allocate_shadow(source);
    return;
  }

  Block& before = edits_.around[&source].before;
  const ExprPtr shadow = to ? shadows_.forward_place(to, source, before) : named(result_shadow_);
  if (source.kind == StatementKind::kSwap) {
    const ExprPtr other = shadows_.forward_place(source.value, source, before);
    before.push_back({.kind = StatementKind::kSwap, .target = shadow, .value = other});
  } else if (source.kind == StatementKind::kAppend) {
    before.push_back(shadows_.resized(shadow, offset(size_of(to), 1), true));
    shadows_.mirror(element(shadow, size_of(to)), source.value, source, before);
  } else if (source.kind == StatementKind::kAssign && source.op != "=") {
    if (instance_.is_active(to)) before.push_back(assign(shadow, source.value, source.op));
  } else if (source.kind == StatementKind::kAssign && !is_pointer(to->type) && !to->type->is_view &&
             availability_.may_alias(instance_.memory.places(to), instance_.memory.reads(source.value))) {
    const ExprPtr next = hold("d_next", workshop_.types.zero(shadow->type), shadow->type, before);
    shadows_.mirror(next, source.value, source, before);
    before.push_back(assign(shadow, next));
  } else {
    shadows_.mirror(shadow, source.value, source, before);
  }
}

}  // namespace adtool::transform
