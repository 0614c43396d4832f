#include "transform/shadows.h"

#include <algorithm>

#include "adtool/analysis/refusals.h"

namespace adtool::transform {

using namespace ir;
using analysis::Location;
using analysis::Locations;

namespace {

// What a constructor's body allocates when it runs a second time.
struct Allocations {
  std::set<const Field*> adopters;  // they keep the memory that they have
  bool has_others = false;
  std::set<const Function*> seen;

  void add(const Function& function) {
    if (!seen.insert(&function).second) return;
    for (const Statement& statement : function.body) {
      for_each_node(statement, [&](const ExprPtr& node) {
        if (!is_call(node)) return;
        add(*node->callee);
        if (node->callee->allocates && node->callee->name == "adopted") {
          adopters.insert(node->operands[1]->field);
        } else if (node->callee->allocates) {
          has_others = true;
        }
      });
    }
  }
};

bool has_raw_pointer(const Type* type) {
  if (is_pointer(type)) return type->wrapper.empty();
  if (is_sequence(type)) return has_raw_pointer(type->element);
  return std::ranges::any_of(
      type->fields, [](const Field* field) { return !field->is_reference && has_raw_pointer(field->type); });
}

}  // namespace

Statement for_each_index(Module& module, const ExprPtr& sequence,
                         const std::function<Block(const ExprPtr&)>& body) {
  const Variable* index = module.local("i", size_type());
  Statement loop = count_up(index, integer(0), size_of(sequence), body(use(index)));
  loop.label = module.new_label();
  return loop;
}

const Variable* Workshop::shadow_of_global(const Variable* global) {
  const Variable*& shadow = global_shadows[global];
  if (shadow == nullptr) {
    shadow = module.add(Variable{.name = module.claim_name("d_" + describe(use(global))),
                                 .type = types.of(global->type),
                                 .storage = Storage::kGlobal});
    globals.push_back(global);
  }
  return shadow;
}

std::string claim_stem(Module& module, const analysis::Activity& activity, const analysis::Instance& instance,
                       const std::vector<std::string>& suffixes) {
  const Function& function = instance.function;
  if (instance.entry != nullptr) return instance.entry->name;
  std::string wish = function.name;
  const bool has_twin = std::ranges::any_of(activity.instances(), [&](const analysis::Instance* other) {
    return other != &instance && &other->function == &function &&
           (other->is_called || other->entry != nullptr);
  });
  for (const Variable* parameter : has_twin ? function.parameters : std::vector<const Variable*>{}) {
    if (reaches_reals(parameter->type) && !instance.is_active(parameter)) wish += "_const_" + parameter->name;
  }
  std::string stem = wish;
  const auto is_taken = [&](const std::string& suffix) { return module.taken_names.contains(stem + suffix); };
  for (int n = 2; std::ranges::any_of(suffixes, is_taken); ++n) stem = wish + '_' + std::to_string(n);
  for (const std::string& suffix : suffixes) module.taken_names.insert(stem + suffix);
  return stem;
}

void check_constructor(Module& module, const analysis::Instance& caller, const ExprPtr& call) {
  const Function& callee = *call->callee;
  if (!callee.is_constructor || callee.is_derived) return;
  const analysis::Summary& summary = *caller.memory.summary_of(call);
  Allocations allocations;
  allocations.add(callee);
  const auto is_elsewhere = [&](const Location* location) {
    if (location->variable != callee.parameters[0]) return true;
    const Location* cell = location->object->parent;
    return location->pointers > 1 && !(location->pointers == 2 &&
                                       (allocations.adopters.contains(cell->field) ||
                                        (cell->type != nullptr && cell->type->wrapper == "std::unique_ptr")));
  };
  const bool leaks = allocations.has_others && has_raw_pointer(callee.parameters[0]->type->element);
  if (!summary.has_effects && !leaks && std::ranges::none_of(summary.writes, is_elsewhere)) return;
  analysis::refuse(module, caller, call->where,
                   "cannot differentiate " + callee.display + ": it does more than set the object's members",
                   "move its other effects into a method or a function that builds the object");
}

Shadows::Shadows(Workshop& workshop, const analysis::Instance& instance)
    : workshop_(workshop), instance_(instance), availability_(instance) {}

void Shadows::refuse(const Statement& statement, const std::string& text, const std::string& advice) {
  analysis::refuse(workshop_.module, instance_,
                   statement.origin ? statement.origin->where : instance_.function.where, text, advice);
}

const Variable* Shadows::variable(const Variable* primal) {
  if (primal->storage == Storage::kGlobal) return workshop_.shadow_of_global(primal);
  const Variable*& shadow = variables_[primal];
  if (shadow != nullptr) return shadow;
  if (primal->storage == Storage::kParameter) return shadow = workshop_.types.parameter(primal);
  Variable* local = workshop_.module.local("d_" + primal->name, workshop_.types.of(primal->type));
  local->is_reference = primal->is_reference && availability_.is_static(use(primal));
  return shadow = local;
}

ExprPtr Shadows::adjoint(const ExprPtr& place, Point point) {
  return this->place(place, {point, nullptr});
}

ExprPtr Shadows::adjoint_pointer(const ExprPtr& pointer, Point point) {
  if (const ExprPtr sum = redirected.empty() ? nullptr : redirection(deref(pointer), {point, nullptr}))
    return address_of(sum);
  return this->pointer(pointer, {point, nullptr});
}

ExprPtr Shadows::forward_place(const ExprPtr& place, const Statement& statement, Block& out) {
  return this->place(place, {{&statement, false}, &out});
}

ExprPtr Shadows::forward_pointer(const ExprPtr& pointer, const Statement& statement, Block& out) {
  ExprPtr shadow = this->pointer(pointer, {{&statement, false}, &out});
  for (const Location* buffer : instance_.is_active(pointer) && !workshop_.types.are_tangents()
                                    ? buffers_behind(pointer)
                                    : Locations{}) {
    if (!availability_.is_resized(buffer, {&statement, true})) continue;
    // The backward pass works such a variable out again, so the shadow only has to last for its scope.
    if (statement.kind == StatementKind::kDeclare && statement.value == pointer &&
        availability_.is_static(use(statement.variable))) {
      const analysis::Timeline::Span& span = instance_.timeline.span(&statement);
      if (availability_.last_write({buffer}, span.begin + 1,
                                   instance_.timeline.span(&span.block->back()).end) < 0)
        continue;
    }
    refuse(statement,
           "cannot differentiate a pointer that is stored or changed while it points into a vector that is "
           "later resized, assigned or swapped",
           "use an index, or give the vector its final length first");
  }
  return shadow;
}

// The lengths of the vectors that the pointer points into.
Locations Shadows::buffers_behind(const ExprPtr& pointer) const {
  Locations buffers;
  for (const Location* target : instance_.memory.targets(pointer)) {
    buffers.merge(instance_.memory.table().lengths_around(target));
  }
  return buffers;
}

ExprPtr Shadows::redirection(const ExprPtr& primal, const Site& site) const {
  const auto found =
      std::ranges::find_if(redirected, [&](const auto& pair) { return equal(pair.first, primal); });
  return site.forward == nullptr && found != redirected.end() ? found->second : nullptr;
}

ExprPtr Shadows::place(const ExprPtr& primal, const Site& site) {
  if (ExprPtr sum = redirection(primal, site)) return sum;
  const std::vector<ExprPtr>& operands = primal->operands;
  switch (primal->kind) {
    case ExprKind::kVariable: {
      if (const Statement* made = site.forward == nullptr ? fixed_view(primal->variable) : nullptr) {
        const Site born{{made, false}, nullptr};
        const Type* type = workshop_.types.of(primal->type);
        return make({.kind = ExprKind::kConstruct,
                     .type = type,
                     .operands = {pointer(made->value->operands[0], born),
                                  convert(size_type(), ir::primal(made->value->operands[1], born.point))},
                     .fields = type->fields});
      }
      (site.forward != nullptr ? in_forward_ : in_backward_).insert(primal->variable);
      const Variable* shadow = variable(primal->variable);
      return primal->variable->is_reference ? use(shadow) : named(shadow);
    }
    case ExprKind::kField:
      return member(place(operands[0], site), workshop_.types.of(primal->field));
    case ExprKind::kElement: {
      const ExprPtr sequence = place(operands[0], site);
      if (site.forward == nullptr) return element(sequence, ir::primal(operands[1], site.point));
      if (is_vector(sequence->type) && !workshop_.types.are_tangents())
        site.forward->push_back(resized(sequence, size_of(operands[0]), true));
      return element(sequence, operands[1]);
    }
    case ExprKind::kDeref:
      return with_operands(primal, {pointer(operands[0], site)});
    default:
      refuse(*site.point.statement, "cannot follow the derivative into this temporary object",
             "give the object a variable of its own");
      return deref(zero(pointer_to(workshop_.types.of(primal->type))));
  }
}

ExprPtr Shadows::static_variable(const ExprPtr& primal, const Site& site) {
  const Statement* declared = instance_.timeline.declaration(primal->variable);
  const Locations buffers = declared != nullptr ? buffers_behind(primal) : Locations{};
  const Point born{declared, false};
  if (std::ranges::none_of(
          buffers, [&](const Location* buffer) { return availability_.changes_after(buffer, born); }) ||
      site.forward != nullptr) {
    return place(primal, site);
  }
  // The vector changes its length later, so its shadow has another buffer by the end of the scope.
  int until = instance_.timeline.time(site.point) - 1;
  const int from = instance_.timeline.span(declared).begin;
  for (const Statement* loop = instance_.timeline.span(site.point.statement).loop; loop != nullptr;
       loop = instance_.timeline.span(loop).loop) {
    if (instance_.timeline.span(loop).begin > from) until = instance_.timeline.span(loop).end;
  }
  if (availability_.last_write(buffers, from + 1, until) >= 0) {
    refuse(*site.point.statement,
           "cannot differentiate through '" + primal->variable->name +
               "': the vector that it points into was resized, assigned or swapped since it was set",
           "set it again after that, or use an index");
  }
  return pointer(declared->value, {born, nullptr});
}

const Statement* Shadows::fixed_view(const Variable* variable) const {
  const analysis::Timeline& timeline = instance_.timeline;
  const Statement* made = timeline.declaration(variable);
  if (!variable->type->is_view || made == nullptr || !made->value) return nullptr;
  if (!timeline.is_fixed(variable)) {
    // A tangent is declared empty, and set in the next statement.
    const auto& writes = timeline.writes_to(instance_.memory.table().variable(variable));
    if (writes.size() != 1 || writes[0].times.size() != 2 || made == &timeline.span(made).block->back())
      return nullptr;
    ++made;
    if (made->kind != StatementKind::kAssign || made->target->variable != variable ||
        mentions(made->value, variable))
      return nullptr;
  }
  if (made->value->kind != ExprKind::kConstruct || made->value->operands.size() != 2 ||
      !made->value->text.empty() || !instance_.is_active(made->value->operands[0]))
    return nullptr;
  const Block& scope = *timeline.span(made).block;
  int until = timeline.span(made).end;
  bool is_lent = false;
  for (const Statement* each = made; each != scope.data() + scope.size(); ++each) {
    for_each_node(*each, [&](const ExprPtr& node) {
      if (node->variable == variable) until = timeline.span(each).end;
      is_lent = is_lent || (node->kind == ExprKind::kAddressOf && node->operands[0]->variable == variable);
    });
  }
  const Locations buffers = buffers_behind(made->value->operands[0]);
  return is_lent || availability_.last_write(buffers, timeline.span(made).begin + 1, until) >= 0 ? nullptr
                                                                                                 : made;
}

ExprPtr Shadows::loaded_pointer(const ExprPtr& primal, const Site& site) {
  if (site.forward == nullptr && primal->kind == ExprKind::kField &&
      primal->operands[0]->variable != nullptr && fixed_view(primal->operands[0]->variable) != nullptr)
    return place(primal, site);
  const Locations cells = instance_.memory.places(primal);
  const bool is_only_entry = instance_.entry != nullptr && !instance_.is_called;
  const bool stays = std::ranges::all_of(cells, [&](const Location* cell) {
    const bool is_callers = cell->variable != nullptr && cell->variable->storage == Storage::kParameter;
    // The front end passes a span by value from a variable that nothing sets again.
    const bool is_span = is_callers && cell->variable->type->wrapper == "std::span" &&
                         instance_.timeline.is_fixed(cell->variable) && !cell->is_external;
    return is_callers &&
           (is_span || availability_.is_stable(cell, site.point) || (is_only_entry && !cell->is_external));
  });
  Block grown;  // already, when the pointer was stored
  ExprPtr shadow = place(primal, site.forward != nullptr || stays ? site : Site{site.point, &grown});
  // A caller's adjoint has the type of its primal, const and owning pointers included.
  const Type* wanted = workshop_.types.of(primal->type);
  if (!shadow->type->wrapper.empty()) shadow = cast("get", pointer_to(shadow->type->element), shadow);
  if (shadow->type->const_element && !wanted->const_element) shadow = cast("const_cast", wanted, shadow);
  if (site.forward != nullptr || stays) return shadow;
  return make({.kind = ExprKind::kPrimal, .type = wanted, .operands = {primal, shadow}, .point = site.point});
}

ExprPtr Shadows::pointer(const ExprPtr& primal, const Site& site) {
  const Type* type = workshop_.types.of(primal->type);
  if (!instance_.is_active(primal)) return zero(type);
  const std::vector<ExprPtr>& operands = primal->operands;
  const auto then = [&](const ExprPtr& value) {
    return site.forward != nullptr ? value : ir::primal(value, site.point);
  };
  switch (primal->kind) {
    case ExprKind::kAddressOf:
      return address_of(place(operands[0], site));
    case ExprKind::kBinary: {
      const ExprPtr base = pointer(operands[0], site);
      return primal->text == "+" ? offset(base, then(operands[1]))
                                 : binary(type, "-", base, then(operands[1]));
    }
    case ExprKind::kSelect:
      return select(then(operands[0]), pointer(operands[1], site), pointer(operands[2], site));
    case ExprKind::kMove:
      return pointer(operands[0], site);
    case ExprKind::kCast: {
      const ExprPtr inner = pointer(operands[0], site);
      if (inner->type->element == type->element)
        return inner->type->const_element && !type->const_element && primal->text == "const_cast"
                   ? cast("const_cast", type, inner)
                   : inner;
      if (primal->text.empty()) return convert(type, inner);
      return cast(primal->text == "reinterpret_cast" ? primal->text : "static_cast", type, inner);
    }
    default:
      return availability_.is_static(primal) ? static_variable(primal, site) : loaded_pointer(primal, site);
  }
}

void Shadows::mirror(const ExprPtr& shadow, const ExprPtr& value, const Statement& statement, Block& out) {
  const Type* type = value->type;
  const std::vector<ExprPtr>& operands = value->operands;
  if (!holds_real_pointers(type) || !instance_.is_active(value)) return;
  if (is_pointer(type)) {
    const ExprPtr pointer = forward_pointer(value, statement, out);
    out.push_back(assign(shadow, pointer));
  } else if (value->kind == ExprKind::kMove) {
    mirror(shadow, operands[0], statement, out);
  } else if (value->kind == ExprKind::kSelect) {
    Statement choice = branch(operands[0], {});
    mirror(shadow, operands[1], statement, choice.body);
    mirror(shadow, operands[2], statement, choice.otherwise);
    out.push_back(std::move(choice));
  } else if (type->is_view) {
    const ExprPtr first = forward_pointer(member(value, type->fields[0]), statement, out);
    const ExprPtr length = convert(size_type(), member(value, type->fields[1]));
    out.push_back(assign(
        shadow, make({.kind = ExprKind::kConstruct, .type = shadow->type, .operands = {first, length}})));
  } else if (is_record(type)) {
    for (const Field* field : type->fields) {
      const bool is_given = value->kind != ExprKind::kConstruct ||
                            std::ranges::find(value->fields, field) != value->fields.end();
      if (is_given && !field->is_constant && holds_real_pointers(field->type)) {
        mirror(member(shadow, workshop_.types.of(field)), member(value, field), statement, out);
      }
    }
  } else if (value->kind == ExprKind::kConstruct) {
    if (is_vector(type))
      out.push_back(resized(shadow, integer(static_cast<std::int64_t>(operands.size())), true));
    for (std::size_t i = 0; i < operands.size(); ++i) {
      mirror(element(shadow, integer(static_cast<std::int64_t>(i))), operands[i], statement, out);
    }
  } else {
    const bool is_fill = value->kind == ExprKind::kFill;
    if (is_vector(type)) out.push_back(resized(shadow, is_fill ? operands[0] : size_of(value), true));
    out.push_back(for_each_index(workshop_.module, is_fill ? shadow : value, [&](const ExprPtr& i) {
      Block body;
      mirror(element(shadow, i), is_fill ? operands[1] : element(value, i), statement, body);
      return body;
    }));
  }
}

Statement Shadows::resized(const ExprPtr& shadow, const ExprPtr& length, bool only_grows) {
  const Type* item = shadow->type->element;
  if (!only_grows && is_zero(workshop_.types.zero(item))) return resize(shadow, length);
  if (!item->starts_at_zero) workshop_.types.walk(item);
  const std::string arguments = '(' + hole(Hole::kPointee, 0) + ", " + hole(Hole::kValue, 1) + ')';
  return evaluate(runtime_call(void_type(), (only_grows ? "ad::grow" : "ad::resize") + arguments,
                               {address_of(shadow), length}));
}

void Shadows::fit(const ExprPtr& shadow, const ExprPtr& model, Block& out, bool only_grows) {
  const Type* type = model->type;
  if (!has_dynamic_shape(type)) return;
  if (is_vector(type)) out.push_back(resized(shadow, size_of(model), only_grows));
  if (is_sequence(type)) {
    if (!has_dynamic_shape(type->element)) return;
    out.push_back(for_each_index(workshop_.module, model, [&](const ExprPtr& i) {
      Block body;
      fit(element(shadow, i), element(model, i), body, only_grows);
      return body;
    }));
    return;
  }
  Block parts;
  for (const Field* field : type->fields) {
    if (!field->is_constant && has_dynamic_shape(field->type))
      fit(member(shadow, workshop_.types.of(field)), member(model, field), parts, only_grows);
  }
  if (type->wrapper == "std::optional") parts = {branch(member(model, type->fields[1]), std::move(parts))};
  append(out, std::move(parts));
}

}  // namespace adtool::transform
