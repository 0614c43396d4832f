#include "adtool/analysis/availability.h"

#include <algorithm>

#include <ranges>
#include <utility>

namespace adtool::analysis {

using ir::ExprKind;
using ir::ExprPtr;
using ir::StatementKind;

namespace {

bool is_global(const Location* location) {
  return location->variable != nullptr && location->variable->storage == ir::Storage::kGlobal;
}

bool is_read_only(const Location* location) {
  return is_global(location) && location->pointers == 0 && location->variable->is_const;
}

// By the word of an entry's caller.
bool is_apart(const Location* location) {
  return location->variable->is_restrict || location->variable->is_on_device;
}

bool overlaps_any(const Location* location, const Locations& others) {
  return std::ranges::any_of(others, [&](const Location* other) {
    return other->object == location->object && overlap(other, location);
  });
}

bool may_have_type(const Location* a, const Location* b) {
  if (a->type == nullptr || b->type == nullptr) return true;
  const auto whole = [](const Location* location) {
    return location->step == Step::kSize ? location->parent->type : location->type;
  };
  if (a->step == Step::kSize)
    return ir::may_contain(whole(b), whole(a)) &&
           (b->step == Step::kSize || ir::has_dynamic_shape(b->type) || !b->type->is_trivial);
  if (b->step == Step::kSize) return may_have_type(b, a);
  return ir::may_contain(a->type, b->type) || ir::may_contain(b->type, a->type);
}

Locations touched_by(const Instance& callee) {
  Locations touched = callee.memory.summary().reads;
  touched.insert(callee.memory.summary().writes.begin(), callee.memory.summary().writes.end());
  return touched;
}

// Whether the backward pass may reach the object through an address that the forward pass saved. It cannot be
// given a copy then.
bool saves_address(const Instance& instance, const Location* object,
                   std::set<std::pair<const Instance*, const Location*>>& seen) {
  if (!seen.emplace(&instance, object).second) return false;
  const auto is_inside = [&](const Location* location) { return location->object == object; };
  const Availability availability(instance);
  for (const auto& [cell, held] : instance.memory.contents()) {
    if (cell->root == instance.memory.result() || std::ranges::none_of(held, is_inside)) continue;
    const bool is_pointed_to =
        std::ranges::any_of(instance.memory.contents(),
                            [pointer = cell](const auto& other) { return other.second.contains(pointer); });
    if (cell->step != Step::kVariable || is_pointed_to || !availability.is_static(ir::use(cell->variable)))
      return true;
  }
  bool is_saved = false;
  ir::for_each_statement(instance.function.body, [&](const ir::Statement& statement) {
    const Instance* callee = ir::is_call(statement.value) ? instance.callee(statement.value) : nullptr;
    if (callee == nullptr) return;
    for (const Location* theirs : callee->memory.summary().reads) {
      is_saved =
          is_saved || (std::ranges::any_of(instance.memory.at_call(statement.value, theirs), is_inside) &&
                       (theirs->pointers > 1 || saves_address(*callee, theirs->object, seen)));
    }
  });
  return is_saved;
}

// These pass on to a callee what is true of its memory at one call, and return whether that was news.
bool share_alias(const Instance& caller, const ir::Statement& statement) {
  const ExprPtr& call = statement.value;
  Instance& callee = *caller.callee(call);
  const Availability availability(caller);
  bool is_news = !std::exchange(callee.is_called, true);
  for (const Location* theirs : touched_by(callee)) {
    const Locations ours = caller.memory.at_call(call, theirs);
    // Threads add into the adjoint of what they only read.
    for (const Location* written :
         callee.function.uses_device ? touched_by(callee) : callee.memory.summary().writes) {
      if (written->object != theirs->object &&
          availability.may_alias(caller.memory.at_call(call, written), ours)) {
        is_news |= callee.aliases.insert(std::minmax(written->object, theirs->object, ByCreation())).second;
      }
    }
  }
  return is_news;
}

bool share_context(const Instance& caller, const ir::Statement& statement) {
  const ExprPtr& call = statement.value;
  Instance& callee = *caller.callee(call);
  // Both of its passes run together.
  if (callee.function.is_checkpointed || callee.fusion.seed != nullptr) return false;
  const Availability availability(caller);
  const auto size = [&] { return callee.resized.size() + callee.unavailable.size(); };
  const std::size_t before = size();
  for (const Location* theirs : touched_by(callee)) {
    const Locations ours = caller.memory.at_call(call, theirs);
    // The call's own writes are the callee's to order, unless the call is repeated or its result lands there.
    const ir::Point after{&statement, true};
    const ExprPtr to = ir::destination(statement);
    const bool is_assigned = to && availability.may_alias(caller.memory.places(to), ours);
    Locations lengths = caller.memory.table().lengths_in(theirs, theirs->type);
    lengths.merge(caller.memory.table().lengths_around(theirs));
    for (const Location* length : lengths) {
      const Locations same = caller.memory.at_call(call, length);
      const bool is_replaced = to && availability.may_alias(caller.memory.places(to), same);
      if (is_replaced ||
          std::ranges::any_of(same, [&](auto* l) { return availability.is_resized(l, after); }))
        callee.resized.insert(length);
    }

    const auto position = std::ranges::find(callee.function.parameters, theirs->variable);
    const std::size_t index = position - callee.function.parameters.begin();
    const auto stays = [&](const Location* location) { return availability.is_stable(location, after); };
    std::set<std::pair<const Instance*, const Location*>> seen;
    const bool is_direct = position != callee.function.parameters.end() && theirs->pointers == 1 &&
                           ir::is_pointer((*position)->type) &&
                           (std::ranges::all_of(ours, stays) || !saves_address(callee, theirs->object, seen));
    if (is_direct && availability.copied_argument(statement, index)) continue;
    const auto is_stable = [&](const Location* location) {
      return availability.is_stable(location, after) || (is_direct && location->root->step == Step::kValue);
    };
    const bool is_kept = is_direct && availability.is_static(call->operands[index]) &&
                         availability.keepable(ours, after) != nullptr;
    if (is_assigned || !(is_kept || std::ranges::all_of(ours, is_stable))) callee.unavailable.insert(theirs);
  }
  return size() != before;
}

void share(const Activity& activity, bool (*at_call)(const Instance&, const ir::Statement&)) {
  for (bool changed = true; changed;) {
    changed = false;
    for (const Instance* caller : std::views::reverse(activity.instances())) {
      if (caller->entry == nullptr && !caller->is_called) continue;
      ir::for_each_statement(caller->function.body, [&](const ir::Statement& statement) {
        if (caller->is_active_call(statement) && caller->callee(statement.value) != nullptr)
          changed |= at_call(*caller, statement);
      });
    }
  }
}

}  // namespace

void share_aliases(const Activity& activity) {
  share(activity, share_alias);
}

void share_contexts(const Activity& activity) {
  share(activity, share_context);
}

bool CountedLoop::is_short() const {
  constexpr std::int64_t kLongestUnrolled = 8;
  std::int64_t from = 0;
  std::int64_t to = 0;
  return ir::integer_value(first, from) && ir::integer_value(bound, to) &&
         std::abs(to - from) <= kLongestUnrolled;
}

bool CountedLoop::is_unit() const {
  std::int64_t step = 0;
  return ir::integer_value(stride, step) && step == 1;
}

bool Availability::may_alias(const Location* a, const Location* b) const {
  if (a->object == b->object) return overlap(a, b);
  if (!a->is_external || !b->is_external || is_read_only(a) || is_read_only(b)) return false;
  if (a->step == Step::kUnknown || b->step == Step::kUnknown) {
    if (is_global(a) || is_global(b)) return true;
  } else if (!may_have_type(a, b) || (a->pointers == 0 && b->pointers == 0)) {
    return false;
  } else if (instance_.entry != nullptr && !is_apart(a) && !is_apart(b)) {
    return true;
  }
  return instance_.aliases.contains(std::minmax(a->object, b->object, ByCreation()));
}

bool Availability::may_alias(const Locations& a, const Locations& b) const {
  return std::ranges::any_of(a, [&](const Location* x) {
    return std::ranges::any_of(b, [&](const Location* y) { return may_alias(x, y); });
  });
}

int Availability::last_write(const Locations& locations, int from, int to) const {
  int last = -1;
  for (const Location* location : locations) {
    for (const Timeline::Writes& writes :
         location->is_external ? timeline_.external_writes() : timeline_.writes_to(location->object)) {
      const auto end = std::ranges::upper_bound(writes.times, to);
      if (end != writes.times.begin() && end[-1] >= from && end[-1] > last &&
          may_alias(location, writes.location))
        last = end[-1];
    }
  }
  return last;
}

bool Availability::is_written_in(const Locations& locations, const ir::Statement* statement) const {
  const Timeline::Span& span = timeline_.span(statement);
  return last_write(locations, span.begin, span.end) >= 0;
}

const ir::Block* Availability::region(const ir::Statement* statement) const {
  if (instance_.fusion.seed == nullptr) return &instance_.function.body;
  const Timeline::Span* span = &timeline_.span(statement);
  while (span->parent != nullptr && !instance_.fusion.statements.contains(span->parent))
    span = &timeline_.span(span->parent);
  return span->block;
}

bool Availability::is_in_scope(const ir::Variable* variable) const {
  if (instance_.fusion.seed == nullptr || variable == nullptr) return false;
  const ir::Statement* declared = timeline_.declaration(variable);
  if (declared == nullptr) return variable->storage == ir::Storage::kParameter;
  return declared->kind == StatementKind::kLoop ? instance_.fusion.statements.contains(declared)
                                                : timeline_.span(declared).block == region(declared);
}

std::vector<const ir::Statement*> Availability::repeating_loops(const Location* location,
                                                                ir::Point point) const {
  // Each iteration of a loop has its own copy of a variable that is declared inside.
  const ir::Statement* declared =
      location->pointers == 0 ? timeline_.declaration(location->variable) : nullptr;
  const ir::Block& around = *region(point.statement);
  const int born = timeline_.span(declared != nullptr ? declared : around.data()).begin;
  const int start = std::max(born, timeline_.span(around.data()).begin);
  std::vector<const ir::Statement*> loops;
  for (const ir::Statement* loop = timeline_.span(point.statement).loop; loop != nullptr;
       loop = timeline_.span(loop).loop) {
    if (timeline_.span(loop).begin >= start) loops.insert(loops.begin(), loop);
  }
  return loops;
}

bool Availability::changes_after(const Location* location, ir::Point point) const {
  const std::vector<const ir::Statement*> loops = repeating_loops(location, point);
  const int from = loops.empty() ? timeline_.time(point) : timeline_.span(loops[0]).begin;
  return last_write({location}, from, timeline_.span(&region(point.statement)->back()).end) >= 0;
}

bool Availability::is_undone(const Location* location, ir::Point point) const {
  const auto is_rewound = [&](const Location* object) {
    const auto found = instance_.rewound.find(object);
    return found != instance_.rewound.end() && found->second.from <= timeline_.time(point) &&
           found->second.region == region(point.statement);
  };
  const auto is_harmless = [&](const Timeline::Writes& writes) {
    return is_rewound(writes.location->object) || !may_alias(location, writes.location);
  };
  if (instance_.rewound.empty() ||
      !(location->is_external ? std::ranges::all_of(timeline_.external_writes(), is_harmless)
                              : is_rewound(location->object)))
    return false;
  // A plain statement's write is undone before it is reversed, once its result is read; that of any other
  // only afterwards.
  const ir::Statement& statement = *point.statement;
  const Timeline::Span& span = timeline_.span(&statement);
  const bool is_plain = !ir::is_compound(statement) && !instance_.is_active_call(statement);

  const bool is_head =
      statement.kind == StatementKind::kDeclare &&
      (ir::is_pointer(statement.variable->type) || ir::has_dynamic_shape(statement.variable->type));
  const ir::Block* early = read_early_in != nullptr ? read_early_in : is_head ? span.block : nullptr;
  const int until = early != nullptr ? timeline_.span(&early->back()).end : is_plain ? -1 : span.end;
  return last_write({location}, timeline_.time(point), until) < 0;
}

bool Availability::is_lost(const Location* location, ir::Point point) const {
  return changes_after(location, point) && !is_undone(location, point);
}

bool Availability::is_resized(const Location* location, ir::Point point) const {
  return changes_after(location, point) || overlaps_any(location, instance_.resized);
}

bool Availability::is_stable(const Location* location, ir::Point point) const {
  return lasts(location) && !is_lost(location, point);
}

bool Availability::is_stable(const ExprPtr& place, ir::Point point) const {
  const Locations locations = instance_.memory.places(place);
  return locations.size() == 1 && lasts(*locations.begin()) &&
         (!is_lost(*locations.begin(), point) || is_final(place, point));
}

bool Availability::lasts(const Location* location) const {
  if (!location->is_external) return is_in_scope(location->variable);
  if (location->step == Step::kUnknown) return false;
  // A tensor argument is usually a temporary of the caller's, and its handle is cheap to save.
  const Location* object = location->object;
  const bool is_tensor_argument = object->pointers == 1 && object->type != nullptr &&
                                  ir::is_handle(object->type) && location->variable->is_reference;
  return !is_tensor_argument && !overlaps_any(location, instance_.unavailable);
}

bool Availability::can_keep(const ir::Variable* variable) const {
  const ir::Statement* declared = timeline_.declaration(variable);
  if (declared == nullptr || declared->kind != StatementKind::kDeclare) return false;
  const ir::Type* type = variable->type;
  const ir::Type* item = type;
  while (item->kind == ir::TypeKind::kArray) item = item->element;
  return !ir::holds_pointers(type) && !ir::holds_handles(type) && !item->has_destructor &&
         item->is_default_constructible;
}

const ir::Variable* Availability::keepable(const Locations& locations, ir::Point point) const {
  if (locations.empty() || !can_keep((*locations.begin())->variable)) return nullptr;
  const ir::Variable* variable = (*locations.begin())->variable;
  const bool is_unchanged = std::ranges::all_of(locations, [&](const Location* location) {
    return location->variable == variable && location->pointers == 0 && !is_lost(location, point);
  });
  return is_unchanged ? variable : nullptr;
}

const ir::Variable* Availability::keepable(const ExprPtr& place, ir::Point point) const {
  const Locations locations = instance_.memory.places(place);
  if (const ir::Variable* variable = keepable(locations, point)) return variable;
  const Location* only = locations.size() == 1 ? *locations.begin() : nullptr;
  return only != nullptr && only->pointers == 0 && can_keep(only->variable) && is_final(place, point)
             ? only->variable
             : nullptr;
}

bool Availability::is_static(const ExprPtr& pointer) const {
  switch (pointer->kind) {
    case ExprKind::kLiteral:
      return true;
    case ExprKind::kAddressOf: {
      ExprPtr place = pointer->operands[0];
      while (place->kind == ExprKind::kField || place->kind == ExprKind::kElement) place = place->operands[0];
      return place->kind != ExprKind::kDeref || is_static(place->operands[0]);
    }
    case ExprKind::kCast:
      return pointer->text != "get" && pointer->type->wrapper.empty() &&
             ir::is_pointer(pointer->operands[0]->type) && is_static(pointer->operands[0]);
    case ExprKind::kBinary:
      return is_static(pointer->operands[0]);
    case ExprKind::kSelect:
      return is_static(pointer->operands[1]) && is_static(pointer->operands[2]);
    case ExprKind::kVariable: {
      const ir::Statement* declared = timeline_.declaration(pointer->variable);
      return timeline_.is_fixed(pointer->variable) && pointer->type->wrapper.empty() &&
             (declared == nullptr || is_static(declared->value));
    }
    default:
      return false;
  }
}

ExprPtr Availability::copied_argument(const ir::Statement& call, std::size_t index) const {
  const ir::Variable* parameter = call.value->callee->parameters[index];
  const ExprPtr& argument = call.value->operands[index];
  if (!ir::is_pointer(argument->type) || !argument->type->wrapper.empty()) return nullptr;
  const Locations targets = instance_.memory.targets(argument);
  if (may_alias(instance_.memory.writes(call.value), targets)) return nullptr;
  ExprPtr object = ir::deref(argument);
  if (parameter->is_reference && ir::is_small(parameter->type->element) &&
      !ir::holds_pointers(parameter->type->element))
    return object;

  if (object->kind == ExprKind::kElement && ir::is_zero(object->operands[1])) object = object->operands[0];
  const ir::Variable* root = ir::root_variable(object);
  const auto changes = [&](const Location* location) { return is_lost(location, {&call, true}); };
  if (root == nullptr || !ir::is_vector(object->type) || !ir::is_real(object->type->element) ||
      std::ranges::none_of(targets, changes))
    return nullptr;
  const Instance& callee = *instance_.callee(call.value);
  bool is_read_often = false;
  ir::for_each_statement(callee.function.body, [&](const ir::Statement& statement) {
    if (callee.timeline.span(&statement).depth < 2) return;
    for (const Location* read : callee.memory.reads(statement.value))
      is_read_often |= read->variable == parameter && read->pointers > 0;
  });
  return is_read_often ? object : nullptr;
}

std::optional<CountedLoop> Availability::counted(const ir::Statement& loop) const {
  if (loop.variable == nullptr || !loop.value || loop.value->kind != ExprKind::kBinary ||
      loop.otherwise.size() != 1)
    return std::nullopt;
  const ir::Statement& step = loop.otherwise[0];
  const ExprPtr counter = ir::use(loop.variable);
  if (step.kind != StatementKind::kAssign || !ir::equal(step.target, counter) ||
      (step.op != "+=" && step.op != "-="))
    return std::nullopt;
  CountedLoop result{loop.target, nullptr, ir::without_conversions(step.value), step.op == "-="};

  std::string op = loop.value->text;
  ExprPtr left = ir::without_conversions(loop.value->operands[0]);
  ExprPtr bound = ir::without_conversions(loop.value->operands[1]);
  if (ir::mentions(bound, loop.variable)) {
    std::swap(left, bound);
    op[0] = op[0] == '<' ? '>' : op[0] == '>' ? '<' : op[0];
  }
  const auto is_index = [](const ir::Type* type) {
    return type->kind == ir::TypeKind::kDiscrete && type->bytes >= sizeof(int);
  };
  if (!is_index(counter->type) || bound->type->kind != ir::TypeKind::kDiscrete ||
      result.stride->type->kind != ir::TypeKind::kDiscrete)
    return std::nullopt;
  // The comparison has to mean the same in the counter's own type, in which the reverse loop counts.
  std::int64_t constant = 0;
  const bool starts_in_range = ir::integer_value(result.first, constant) && constant >= 0;
  const bool is_unsigned = loop.value->operands[0]->type->is_unsigned;
  if (is_unsigned && !counter->type->is_unsigned && !(starts_in_range && !result.is_down))
    return std::nullopt;
  std::int64_t shift = 0;
  if (left->kind == ExprKind::kBinary && left->text == "+" && ir::integer_value(left->operands[1], shift))
    left = ir::without_conversions(left->operands[0]);
  if (!ir::equal(left, counter)) return std::nullopt;
  if (op == "!=" && result.is_unit()) op = result.is_down ? ">" : "<";
  if (op != (result.is_down ? ">" : "<") && op != (result.is_down ? ">=" : "<=")) return std::nullopt;
  if (op.size() == 2) shift += result.is_down ? 1 : -1;
  if (counter->type->is_unsigned && shift > 0) return std::nullopt;  // the bound could wrap
  if (bound->type != counter->type && !ir::integer_value(bound, constant))
    bound = ir::cast("static_cast", counter->type, bound);
  result.bound = ir::offset(bound, -shift);

  bool is_left_early = may_exit(loop);
  ir::for_each_statement(loop.body, [&](const ir::Statement& statement) {
    is_left_early |=
        statement.kind == StatementKind::kExit && statement.label == loop.label && statement.op == "break";
  });
  Locations fixed = instance_.memory.reads(result.bound);
  fixed.merge(instance_.memory.reads(result.stride));
  const int body_end = timeline_.span(&step).begin - 1;
  if (is_left_early || is_written_in(fixed, &loop) ||
      last_write(instance_.memory.places(counter), timeline_.span(&loop).begin + 1, body_end) >= 0) {
    return std::nullopt;
  }
  return result;
}

}  // namespace adtool::analysis
